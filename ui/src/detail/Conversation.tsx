/** A model call as a chat. */

import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { CopyButton } from "../common/controls";
import { Icon } from "../common/Icon";
import { Expanded, isInlineImage, LongText, Markdown, MarkdownSwitch } from "../common/Text";
import { Value } from "../common/Value";
import type { Conversation as Talk, Message, Part, ToolSpec } from "../data/types";
import { type Marked, MarkedText } from "../experiments/marks";
import { asText, clip, plural, size } from "../format";
import { asMarkdown } from "../preferences";
import { Fold, Paged, Section } from "./Section";

const SHOWN_WHOLE = 12;
const MOST_EXPANDED = 500;
const TALLEST_BRIEF = 240;

function Attachment({ part: { type, url = "", name, media_type } }: { part: Part }) {
  if (isInlineImage(url)) return <img class="picture" src={url} alt={name ?? "Recorded image"} />;
  const place = url.startsWith("data:") ? size(Math.round(url.length * 0.75)) : clip(url, 300);
  return (
    <p class="attachment">
      {[type, name, media_type, place].filter(Boolean).join(" · ")}
      {/^https?:/i.test(url) && " (not fetched)"}
    </p>
  );
}

type Marks = Map<object, Marked>;

function MessagePart({ part, marked }: { part: Part; marked?: Marked }) {
  const marks = marked && <MarkedText marked={marked} />;
  switch (part.type) {
    case "text":
      return marks ?? <Markdown text={part.text ?? ""} />;
    case "reasoning":
    case "refusal":
      return (
        <div class={`part ${part.type}`}>
          <div class="part-head">{part.type}</div>
          {marks ?? <Markdown text={part.text || "The provider did not disclose it."} />}
        </div>
      );
    case "image":
    case "audio":
    case "file":
      return <Attachment part={part} />;
  }
  const label = part.is_error ? "error" : part.type.replace("tool_", "").replace("_", " ");
  return (
    <div class={`part call${part.is_error ? " wrong" : ""}`}>
      <div class="part-head">
        <Icon name={part.is_error ? "failed" : "tool"} />
        {label} <b>{part.name}</b>
        <code class="muted">{part.id}</code>
      </div>
      {marks && <div class="value">{marks}</div>}
      {!marks && part.arguments !== undefined && <Value value={part.arguments} />}
      {!marks && part.text !== undefined && <Value value={part.text} />}
    </div>
  );
}

interface BubbleProps {
  message: Message;
  isNew?: boolean;
  brief?: boolean;
  /** For each part, the causes in it. */
  marked?: (Marked | undefined)[];
}

/** Of a long message in the prompt only the start shows, so that the reply stays in reach. */
export function Bubble({ message, isNew, brief, marked }: BubbleProps) {
  const body = useRef<HTMLDivElement>(null);
  const [whole, setWhole] = useState(!brief);
  const expanded = useContext(Expanded) || !!marked?.some(Boolean);
  const [long, setLong] = useState(false);
  useLayoutEffect(
    () => setLong(body.current!.scrollHeight > TALLEST_BRIEF),
    [message, asMarkdown.value],
  );
  const text = () => message.parts.map((p) => p.text ?? asText(p.arguments ?? p.url, 2)).join("\n");
  return (
    <div class={`message${isNew ? " new" : ""}`} data-role={message.role}>
      <div class="message-head">
        {message.role}
        {isNew && <span class="mark accent">new</span>}
        <span class="spacer" />
        <CopyButton what="message" text={text} />
      </div>
      <div ref={body} class={long && !whole && !expanded ? "parts clipped" : "parts"}>
        <Paged items={message.parts}>
          {(part, i) => <MessagePart part={part} marked={marked?.[i]} />}
        </Paged>
      </div>
      {long && brief && !expanded && (
        <button class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}

/** Most providers give a tool's result only the id of its call. */
function withToolNames(messages: Message[]): Message[] {
  const calls = messages.flatMap(({ parts }) => parts.filter(({ type }) => type === "tool_call"));
  const names = new Map(calls.map(({ id, name }) => [id, name]));
  const named = (part: Part) =>
    part.id ? { ...part, name: part.name ?? names.get(part.id) } : part;
  return messages.map((message) => ({ ...message, parts: message.parts.map(named) }));
}

export function Conversation({
  talk,
  running,
  marks,
}: {
  talk: Talk;
  running: boolean;
  marks: Marks;
}) {
  const { reply } = talk;
  const messages = useMemo(() => withToolNames(talk.messages), [talk]);
  const fresh = new Set(talk.new);
  // A long history stays folded up to what is new, or at most its last few dozen messages.
  const firstNew = Math.max(talk.new?.[0] ?? 0, messages.length - 30);
  const [unfolded, setUnfolded] = useState(0);
  const [expanded, setExpanded] = useState(false);
  const shownAnyway = 1 + unfolded + (expanded ? MOST_EXPANDED : 0);
  const hidden = messages.length > SHOWN_WHOLE ? Math.max(0, firstNew - shownAnyway) : 0;
  const tools = (
    <>
      <button class="link" onClick={() => setExpanded(!expanded)}>
        {expanded ? "Collapse all" : "Expand all"}
      </button>
      <MarkdownSwitch />
    </>
  );
  return (
    <Expanded.Provider value={expanded}>
      <Section title="Messages" copy={talk.messages} aside={tools}>
        {hidden > 0 && (
          <button class="earlier" onClick={() => setUnfolded(unfolded + 100)}>
            Show {plural(Math.min(100, hidden), "earlier message")}
          </button>
        )}
        {messages.map((message, i) => {
          const marked = marks.size ? talk.messages[i]!.parts.map((part) => marks.get(part)) : [];
          if (i < hidden && !marked.some(Boolean)) return null;
          return <Bubble key={i} message={message} isNew={fresh.has(i)} marked={marked} brief />;
        })}
        {!messages.length && <p class="muted">No messages were recorded.</p>}
      </Section>
      <Section title="Reply" copy={reply}>
        {reply.map((message) => (
          <Bubble message={message} />
        ))}
        {!reply.length && <p class="muted">{running ? "Waiting for the model…" : "No reply."}</p>}
      </Section>
    </Expanded.Provider>
  );
}

export function OfferedTools({ tools, marks }: { tools: ToolSpec[]; marks: Marks }) {
  return (
    <Section title="Tools offered" copy={tools}>
      {!tools.length && <p class="muted">None.</p>}
      {tools
        .filter((tool) => marks.has(tool))
        .map((tool) => (
          <div>
            <b>{tool.name}</b>
            <MarkedText marked={marks.get(tool)!} />
          </div>
        ))}
      <Paged items={tools.filter((tool) => !marks.has(tool))}>
        {(tool) => (
          <Fold
            summary={
              <>
                <b>{tool.name}</b> {tool.hosted && <span class="mark">hosted</span>}
                <span class="muted">{clip(tool.description ?? "", 120)}</span>
              </>
            }
          >
            {(tool.description?.length ?? 0) > 40 && <LongText text={tool.description!} />}
            <Value value={tool.parameters ?? {}} open={4} />
          </Fold>
        )}
      </Paged>
    </Section>
  );
}
