/** The box for a query. It suggests terms and their values. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSettled } from "../common/hooks";
import { Icon } from "../common/Icon";
import { useKeys } from "../common/useKeys";
import { query } from "../data/source";
import type { Suggestion } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { count } from "../format";
import { route, setParams } from "../route";

export function QueryBox({ onLeave }: { onLeave?: () => void }) {
  const typed = route.value.params.q ?? "";
  const input = useRef<HTMLInputElement>(null);
  const [open, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  useKeys({ "/": () => (input.current?.select(), setOpen(true)) });

  const asked = useSettled(typed, 60);
  const answer = useAnswer<Suggestion[]>(open ? `suggestions${query({ query: asked })}` : null);
  const current = !answer.stale && asked === typed;
  const offered = (current && answer.data?.filter((one) => one.query.trim() !== typed)) || [];
  useLayoutEffect(
    () => document.getElementById(`suggestion-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );

  const change = (q: string, goOn = true) => {
    setParams({ q }, true);
    setActive(-1);
    setOpen(goOn);
  };
  // A key still lacks its value, so its values are offered next.
  const take = (one: Suggestion) => change(one.query, !one.query.endsWith(" "));
  const onKeyDown = (event: KeyboardEvent) => {
    const { key } = event;
    const chosen = offered[active];
    if (event.isComposing) return;
    if ((key === "Enter" || key === "Tab") && chosen) take(chosen);
    else if (key === "ArrowDown" && offered.length) setActive((active + 1) % offered.length);
    else if (key === "ArrowUp" && offered.length) setActive(Math.max(-1, active - 1));
    else if (key === "Enter" || key === "ArrowDown") (setOpen(false), onLeave?.());
    else if (key === "Escape" && offered.length) setOpen(false);
    else if (key === "Escape" && !typed) input.current!.blur();
    else return;
    event.preventDefault();
  };
  return (
    <div class="search-box query-box">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search runs"
        aria-autocomplete="list"
        aria-controls={offered.length ? "suggestions" : undefined}
        aria-activedescendant={offered[active] && `suggestion-${active}`}
        placeholder="Words, or terms such as status:failed customer=acme"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={typed}
        onInput={(event) => change(event.currentTarget.value)}
        onClick={() => setOpen(true)}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
      />
      {!typed && <kbd aria-hidden="true">/</kbd>}
      {offered.length > 0 && (
        <div
          id="suggestions"
          class="menu"
          role="listbox"
          aria-label="Suggestions"
          tabIndex={-1}
          onMouseDown={(event) => event.preventDefault()}
        >
          {offered.map((one, i) => (
            <div
              id={`suggestion-${i}`}
              role="option"
              aria-selected={i === active}
              onClick={() => take(one)}
            >
              <code>{one.term}</code>
              <span class="about">{one.about}</span>
              {one.count !== null && <span class="figure muted">{count(one.count)}</span>}
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
