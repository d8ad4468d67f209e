/** Causes, marked where they stand in a prompt. */

import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { LongText } from "../common/Text";
import type { Conversation, Quote } from "../data/types";
import { asText } from "../format";

const AROUND = 400;

/** Whether somebody asked to see a cause. It stands below the reply, so the panel scrolls to it. */
export const wantsCause = signal(false);

export interface Marked {
  text: string;
  ranges: [start: number, end: number][];
}

/** Inside JSON, a sentence has its escapes. */
function spellings(text: string): string[] {
  const escaped = JSON.stringify(text).slice(1, -1);
  const ascii = escaped.replace(
    /[^ -~]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return [...new Set([text, escaped, ascii, text.replace(/'/g, "\\'")])];
}

function rangesOf(text: string, wanted: string): Marked["ranges"] {
  const ranges: Marked["ranges"] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
    const end = at + wanted.length;
    if (!/\w\w/.test(text.slice(end - 1, end + 1))) ranges.push([at, end]);
  }
  return ranges;
}

/** For each tool and each part of a message that holds a cause. */
export function marksIn(talk: Conversation | undefined, causes: Quote[]): Map<object, Marked> {
  const marks = new Map<object, Marked>();
  if (!talk || !causes.length) return marks;
  const texts: [object, string][] = [
    ...talk.tools.map((tool): [object, string] => [
      tool,
      `${tool.description ?? ""}\n${asText(tool.parameters ?? "")}`,
    ]),
    ...talk.messages
      .flatMap(({ parts }) => parts)
      .map((part): [object, string] => [part, part.text ?? asText(part.arguments ?? "")]),
  ];
  for (const { text: cause, nth } of causes) {
    const found = texts.flatMap(([holder, text]) =>
      spellings(cause)
        .flatMap((wanted) => rangesOf(text, wanted))
        .map((range) => ({ holder, text, range })),
    );
    for (const { holder, text, range } of nth ? found.slice(nth - 1, nth) : found) {
      const ranges = [...(marks.get(holder)?.ranges ?? []), range];
      marks.set(holder, { text, ranges: ranges.sort(([a], [b]) => a - b) });
    }
  }
  return marks;
}

/** The text that lies far from any mark is folded. */
export function MarkedText({ marked: { text, ranges } }: { marked: Marked }) {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (wantsCause.value) box.current!.querySelector("mark")?.scrollIntoView({ block: "center" });
    wantsCause.value = false;
  }, []);
  let done = 0;
  const pieces = ranges.flatMap(([start, end]) => {
    if (start < done) return [];
    const [from, near] = [done, Math.max(done, start - AROUND)];
    done = end;
    return [
      <LongText text={text.slice(from, near)} preview={AROUND} pictures={false} />,
      text.slice(near, start),
      <mark title="A cause of the decision">{text.slice(start, end)}</mark>,
    ];
  });
  return (
    <div ref={box} class="long-text">
      {pieces}
      <LongText text={text.slice(done)} preview={AROUND} pictures={false} />
    </div>
  );
}
