/** A model call: its reply, what is new, its system prompt, and then the rest of its history. */

import type { ComponentChildren } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { CopyButton } from "../common/controls";
import { Expanded, LongText, MarkdownSwitch } from "../common/Text";
import { Value } from "../common/Value";
import type { Conversation as Talk, Message, Part, ToolSpec } from "../data/types";
import { type Marked, MarkedText } from "../experiments/marks";
import { asText, clip, count, plural } from "../format";
import { Bubble } from "./Bubble";
import { Fold, Paged, Section } from "./Section";
import { SystemPrompt } from "./SystemPrompt";

const LATEST_SHOWN = 30;
const EARLIER_SHOWN = 5;
const PAGE = 100;
const MOST_EXPANDED = 500;

type Marks = Map<object, Marked>;

/** Most providers give a tool's result only the id of its call, and some repeat their ids. */
function withToolNames(messages: Message[]): Message[] {
  const names = new Map<string, string | undefined>();
  const named = (part: Part) => {
    if (part.id && part.type === "tool_call") names.set(part.id, part.name);
    return part.id ? { ...part, name: part.name ?? names.get(part.id) } : part;
  };
  return messages.map((message) => ({ ...message, parts: message.parts.map(named) }));
}

interface MessagesProps {
  positions: number[];
  /** How many of the last ones show at first. */
  last: number;
  isMarked: (at: number) => boolean;
  bubble: (at: number) => ComponentChildren;
}

/** The middle of a long list is folded. The first message stays, as it often sets the task. */
function Messages({ positions, last, isMarked, bubble }: MessagesProps) {
  const [asked, setAsked] = useState(0);
  const shown = last + asked + (useContext(Expanded) ? MOST_EXPANDED : 0);
  const end = Math.max(1, positions.length - shown);
  const middle = positions.slice(1, end);
  const marked = middle.filter(isMarked);
  const hidden = middle.length - marked.length;
  return (
    <>
      {[...positions.slice(0, 1), ...marked].map(bubble)}
      {hidden > 0 && (
        <button class="earlier" onClick={() => setAsked(asked + PAGE)}>
          Show {hidden > PAGE && `${count(PAGE)} of `}
          {plural(hidden, "more message")}
        </button>
      )}
      {positions.slice(end).map(bubble)}
    </>
  );
}

interface Props {
  talk: Talk;
  running: boolean;
  marks: Marks;
}

export function Conversation({ talk, running, marks }: Props) {
  const { reply, reading } = talk;
  const messages = useMemo(() => withToolNames(talk.messages), [talk]);
  const [expanded, setExpanded] = useState(false);
  const first = new Set([...reading.latest, ...reading.system]);
  const earlier = [...messages.keys()].filter((at) => !first.has(at));
  const fresh = new Set(talk.new);
  const marked = (at: number) => talk.messages[at]!.parts.map((part) => marks.get(part));
  const isMarked = (at: number) => marks.size > 0 && marked(at).some(Boolean);
  const bubble = (at: number) => (
    <Bubble
      key={at}
      message={messages[at]!}
      number={at + 1}
      isNew={fresh.has(at)}
      marked={marked(at)}
      brief
    />
  );
  const tools = (
    <>
      <button class="link" onClick={() => setExpanded(!expanded)}>
        {expanded ? "Collapse all" : "Expand all"}
      </button>
      <MarkdownSwitch />
    </>
  );
  const copyAll = messages.length > 0 && (
    <CopyButton what="all messages" text={() => asText(talk.messages, 2)} />
  );
  return (
    <Expanded.Provider value={expanded}>
      <Section title="Reply" copy={reply} aside={tools}>
        {reply.map((message) => (
          <Bubble message={message} />
        ))}
        {!reply.length && <p class="muted">{running ? "Waiting for the model…" : "No reply."}</p>}
      </Section>
      {(reading.latest.length > 0 || !messages.length) && (
        <Section title={reading.title} aside={copyAll}>
          <Messages positions={reading.latest} last={LATEST_SHOWN} {...{ isMarked, bubble }} />
          {!messages.length && <p class="muted">No messages were recorded.</p>}
        </Section>
      )}
      {reading.system.length > 0 && (
        <SystemPrompt
          parts={reading.system.flatMap((at) => messages[at]!.parts)}
          marked={reading.system.flatMap(marked)}
          isChanged={reading.system.some((at) => fresh.has(at))}
        />
      )}
      {earlier.length > 0 && (
        <Section title="Earlier messages">
          <Messages positions={earlier} last={EARLIER_SHOWN} {...{ isMarked, bubble }} />
        </Section>
      )}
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
