/** Any JSON value as a tree that draws only what is unfolded. */

import type { ComponentChildren } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { exact } from "../data/json";
import { type Piece, piecesOf, treeOf } from "../data/jsonInText";
import { clip, count, plural } from "../format";
import { IconButton } from "./controls";
import { Icon } from "./Icon";
import { Expanded, LongText, Markdown } from "./Text";

const PAGE = 50;
const FEW_LINES = 24;
const MOST_LINES = 5000;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

const isNested = (value: unknown): value is object =>
  Array.isArray(value) ? value.length > 0 : isObject(value) && Object.keys(value).length > 0;

/** How many levels of a value fit in so many lines; Infinity if all do. It gives up early. */
function levelsWithin(value: object, lines: number): number {
  for (let level = [value], depth = 0; level.length; depth++) {
    const items = level.flatMap((one) => Object.values(one).slice(0, lines + 1));
    if ((lines -= items.length) < 0) return depth;
    level = items.filter(isNested);
  }
  return Infinity;
}

/** Tools often take and give JSON as text, and that is unfolded too. */
export function Value({ value, open = 3 }: { value: unknown; open?: number }) {
  const pieces = useMemo(() => (typeof value === "string" ? piecesOf(value) : []), [value]);
  if (isNested(value)) return <Tree tree={value} open={open} />;
  if (pieces[0]?.tree) return <Tree tree={pieces[0].tree} text={pieces[0].text} open={open} />;
  const plain = (text: string) => <LongText text={text} />;
  return (
    <div class="value">
      {value && pieces.length ? shown(pieces, plain, open) : <Leaf value={value} />}
    </div>
  );
}

/** What somebody said, with the JSON in it as trees. Unless `plain`, the rest may be Markdown. */
export function Prose({ text, plain }: { text: string; plain?: boolean }) {
  const pieces = useMemo(() => piecesOf(text), [text]);
  const Words = plain ? LongText : Markdown;
  return (
    <>
      {shown(pieces, (words) => (
        <Words text={words} />
      ))}
    </>
  );
}

function shown(pieces: Piece[], words: (text: string) => ComponentChildren, open = 3) {
  if (pieces.length === 1 && !pieces[0]!.tree) return [words(pieces[0]!.text)];
  return pieces.map(({ text, tree }, i) => {
    if (tree) return <Tree tree={tree} text={text} open={open} />;
    // A tree is a block, which has the line breaks around it built in.
    return text.trim() && words((i ? text.replace(/^\s*\n/, "") : text).trimEnd());
  });
}

/** `text` is what it was read from. */
function Tree({ tree, text, open }: { tree: object; text?: string; open: number }) {
  const [verbatim, setVerbatim] = useState(false);
  const [asked, setAsked] = useState(false);
  const expanded = useContext(Expanded) || asked;
  const small = levelsWithin(tree, FEW_LINES) === Infinity;
  const levels = expanded ? Math.max(open, levelsWithin(tree, MOST_LINES) - 1) : open;
  return (
    <div class="value">
      <span class="value-tools">
        {text && (
          <IconButton
            icon="code"
            label="Show the text as it was sent"
            aria-pressed={verbatim}
            onClick={() => setVerbatim(!verbatim)}
          />
        )}
        {!small && (
          <IconButton
            icon={asked ? "fold" : "unfold"}
            label={asked ? "Collapse this value" : "Expand this value"}
            onClick={() => setAsked(!asked)}
          />
        )}
      </span>
      <Expanded.Provider value={expanded}>
        {verbatim ? (
          <LongText text={text!} />
        ) : (
          <Entries key={expanded} of={tree} open={small ? FEW_LINES : levels} />
        )}
      </Expanded.Provider>
    </div>
  );
}

function Leaf({ value }: { value: unknown }) {
  if (typeof value !== "string") return <span class="literal">{JSON.stringify(value)}</span>;
  return (
    <span class="string">
      <LongText text={value} preview={600} />
    </span>
  );
}

function Entries({ of, open }: { of: object; open: number }) {
  const expanded = useContext(Expanded);
  const [limit, setLimit] = useState(expanded ? MOST_LINES : PAGE);
  const keys = Array.isArray(of) ? null : Object.keys(of);
  const length = keys?.length ?? (of as unknown[]).length;
  // Wide values open less deep, so that the rows drawn at first stay few.
  const below = expanded || length <= 8 ? open - 1 : length > 20 ? 0 : Math.min(1, open - 1);
  return (
    <>
      {Array.from({ length: Math.min(length, limit) }, (_, i) => keys?.[i] ?? `${i}`).map((key) => (
        <Entry key={key} name={key} value={exact(of, key)} open={below} />
      ))}
      {length > limit && (
        <span class="more">
          {count(length - limit)} more
          <button onClick={() => setLimit(limit + PAGE * 10)}>Show more</button>
        </span>
      )}
    </>
  );
}

function gist(value: object): string {
  if (Array.isArray(value)) return `[${plural(value.length, "item")}]`;
  return `{${clip(Object.keys(value).slice(0, 12).join(", "), 48)}}`;
}

function Entry({ name, value, open }: { name: string; value: unknown; open: number }) {
  const [unfolded, setUnfolded] = useState(open > 0);
  const key = <span class="key">{clip(name, 200)}:</span>;
  const tree = useMemo(() => typeof value === "string" && treeOf(value), [value]);
  if (tree) {
    return (
      <div class="entry">
        {key} <span class="muted">a text that holds JSON</span>
        <Tree tree={tree} text={value as string} open={open} />
      </div>
    );
  }
  if (!isNested(value)) {
    return (
      <div class="entry">
        {key} <Leaf value={value} />
      </div>
    );
  }
  return (
    <div>
      <button class="entry" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
        <Icon name={unfolded ? "down" : "right"} />
        {key} {!unfolded && <span class="muted">{gist(value)}</span>}
      </button>
      {unfolded && (
        <div class="nested">
          <Entries of={value} open={open} />
        </div>
      )}
    </div>
  );
}
