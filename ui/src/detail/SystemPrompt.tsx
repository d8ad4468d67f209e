/** The system prompt. Its heading and first words stay in sight, however far the panel scrolls. */

import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { CopyButton } from "../common/controls";
import { Expanded } from "../common/Text";
import type { Part } from "../data/types";
import type { Marked } from "../experiments/marks";
import { clip } from "../format";
import { Parts, textOf } from "./Bubble";

/** One short sentence, all of which fits under the heading. */
const SHORT = /^[^\n{[]{0,80}$/;

interface Props {
  parts: Part[];
  isChanged: boolean;
  marked: (Marked | undefined)[];
}

export function SystemPrompt({ parts, isChanged, marked }: Props) {
  const body = useRef<HTMLDivElement>(null);
  const [asked, setAsked] = useState<boolean | null>(null);
  const expanded = useContext(Expanded);
  const text = textOf(parts);
  const isShort = SHORT.test(text);
  const open = asked ?? ((expanded && !isShort) || marked.some(Boolean));
  // The heading may be pinned far from where the text opens.
  useLayoutEffect(() => void (asked && body.current!.scrollIntoView({ block: "start" })), [asked]);
  return (
    <div class="system-prompt" data-section="System prompt">
      <div class="section pinned">
        <div class="section-head">
          <h3>System prompt</h3>
          {isChanged && (
            <span class="mark accent" title="Since the call that this one continues">
              changed
            </span>
          )}
          <span class="spacer" />
          {(open || !isShort) && (
            <button class="link" aria-expanded={open} onClick={() => setAsked(!open)}>
              {open ? "Show less" : "Show all"}
            </button>
          )}
          <CopyButton what="system prompt" text={() => text} />
        </div>
        {!open && <p class={isShort ? undefined : "first-words"}>{clip(text, 400)}</p>}
      </div>
      {open && (
        <div ref={body} class="section">
          <Parts parts={parts} marked={marked} />
        </div>
      )}
    </div>
  );
}
