/** One message, with each of its parts apart. */

import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { CopyButton } from "../common/controls";
import { Icon } from "../common/Icon";
import { Picture } from "../common/Picture";
import { Expanded, isInlineImage } from "../common/Text";
import { Prose, Value } from "../common/Value";
import type { Message, Part } from "../data/types";
import { type Marked, MarkedText } from "../experiments/marks";
import { asText, clip, count, size } from "../format";
import { asMarkdown } from "../preferences";
import { Paged } from "./Section";

const TALLEST_BRIEF = 240;

export const textOf = (parts: Part[]) =>
  parts.map((part) => part.text ?? asText(part.arguments ?? part.url, 2)).join("\n\n");

function Attachment({ part: { type, url = "", name, media_type } }: { part: Part }) {
  if (isInlineImage(url)) return <Picture src={url} alt={name ?? "Recorded image"} />;
  const place = url.startsWith("data:") ? size(Math.round(url.length * 0.75)) : clip(url, 300);
  return (
    <p class="attachment">
      {[type, name, media_type, place].filter(Boolean).join(" · ")}
      {/^https?:/i.test(url) && " (not fetched)"}
    </p>
  );
}

/** Of something long only the start shows, so that what follows stays in reach. */
function Brief({ on, part, children }: { on: boolean; part: Part; children: ComponentChildren }) {
  const body = useRef<HTMLDivElement>(null);
  const [whole, setWhole] = useState(false);
  const [long, setLong] = useState(false);
  const wanted = !useContext(Expanded) && on;
  useLayoutEffect(
    () => setLong(wanted && body.current!.scrollHeight > TALLEST_BRIEF),
    [part, wanted, asMarkdown.value],
  );
  return (
    <>
      <div
        ref={body}
        class={long && !whole ? "clipped" : undefined}
        onFocusIn={() => setWhole(true)}
      >
        {children}
      </div>
      {long && (
        <button class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </>
  );
}

function MessagePart({ part, marked, brief }: { part: Part; marked?: Marked; brief: boolean }) {
  const marks = marked && <MarkedText marked={marked} />;
  const body = (content: ComponentChildren) => (
    <Brief on={brief && !marked} part={part}>
      {content}
    </Brief>
  );
  switch (part.type) {
    case "text":
      return <div class="part text">{body(marks ?? <Prose text={part.text ?? ""} />)}</div>;
    case "reasoning":
    case "refusal":
      return (
        <div class={`part ${part.type}`}>
          <div class="part-head">{part.type}</div>
          {body(marks ?? <Prose text={part.text || "The provider did not disclose it."} />)}
        </div>
      );
    case "image":
    case "audio":
    case "file":
      return <Attachment part={part} />;
  }
  const label = part.is_error ? "error" : part.type.replace("tool_", "").replace("_", " ");
  const values = [part.arguments, part.text].filter((value) => value !== undefined);
  return (
    <div class={`part call${part.is_error ? " wrong" : ""}`}>
      <div class="part-head">
        <Icon name={part.is_error ? "failed" : "tool"} />
        {label} <b>{part.name}</b>
        <code class="muted">{part.id}</code>
      </div>
      {body(marks ? <div class="value">{marks}</div> : values.map((one) => <Value value={one} />))}
    </div>
  );
}

interface PartsProps {
  parts: Part[];
  brief?: boolean;
  /** For each part, the causes in it. */
  marked?: (Marked | undefined)[];
}

export function Parts({ parts, brief, marked }: PartsProps) {
  // Of a reply, only the answer is never cut, or the reasoning while that is all there is.
  const isAnswer = ({ type }: Part) =>
    type === "text" || (type === "reasoning" && parts.length === 1);
  return (
    <div class="parts">
      <Paged items={parts}>
        {(part, i) => (
          <MessagePart part={part} marked={marked?.[i]} brief={brief || !isAnswer(part)} />
        )}
      </Paged>
    </div>
  );
}

interface BubbleProps extends Omit<PartsProps, "parts"> {
  message: Message;
  /** Its place in the prompt, from 1. */
  number?: number;
  isNew?: boolean;
}

export function Bubble({ message: { role, parts }, number, isNew, ...rest }: BubbleProps) {
  return (
    <div class={`message${isNew ? " new" : ""}`} data-role={role}>
      <div class="message-head">
        {role}
        {number && <span class="place">· message {count(number)}</span>}
        <span class="spacer" />
        <CopyButton what="message" text={() => textOf(parts)} />
      </div>
      <Parts parts={parts} {...rest} />
    </div>
  );
}
