import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../common/controls";
import type { Score } from "../data/types";
import { asText } from "../format";
import { type Draft, meant, putAway, type Typed, typeInto } from "./drafts";

interface Props {
  draft: Draft;
  /** The score that is being edited. */
  old: Score | undefined;
  /** Grows when the form is asked for. One that comes back by itself leaves the keys alone. */
  openings: number;
  onSave: () => void;
  onCancel: () => void;
}

export function Editor({ draft, old, openings, onSave, onCancel }: Props) {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const first = draft.target ? "[name=comment]" : "[name=name]";
    if (openings) form.current!.querySelector<HTMLElement>(first)!.focus();
  }, [openings]);

  const stored = meant(draft, old);
  const field = (name: keyof Typed) => ({
    name,
    value: draft.typed[name] ?? asText(stored[name] ?? ""),
    autocomplete: "off",
    onInput: ({ target }: Event) =>
      typeInto(draft, { [name]: (target as HTMLInputElement).value }, old),
  });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing) return;
    const inComment = event.target instanceof HTMLTextAreaElement;
    if (event.key === "Escape") putAway(draft.place);
    else if (event.key === "Enter" && inComment && !event.shiftKey) form.current!.requestSubmit();
    else return;
    event.preventDefault();
  };
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    onSave();
  };
  return (
    <form ref={form} class="score-form" onSubmit={onSubmit} onKeyDown={onKeyDown}>
      <input {...field("name")} aria-label="Score's name" placeholder="Name" required />
      <input {...field("value")} aria-label="Value" placeholder="Value" />
      <textarea {...field("comment")} aria-label="Comment" placeholder="Comment" rows={1} />
      <button class="primary">Save</button>
      <IconButton icon="close" label="Cancel" onClick={onCancel} />
    </form>
  );
}
