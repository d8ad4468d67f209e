/** What has been typed into the forms of scores. It is kept until it is saved or cancelled. */

import type { Score } from "../data/types";
import { remembered } from "../preferences";

/** The score that the thumbs set, to 1 or 0. */
export const QUICK = "helpful";

export type Typed = Partial<Record<"name" | "value" | "comment", string>>;

/** The score that a form edits: that with this id, or else the one that has this name by now. */
export interface Target {
  id?: string;
  name: string;
}

export interface Draft {
  key: string;
  /** The author, run and span. */
  place: string;
  /** Null for a score that is added. */
  target: Target | null;
  /** Only the fields that were typed in. The others follow the stored score as it changes. */
  typed: Typed;
  /** Of the score that it becomes, so that saving it twice stores it once. */
  id: string;
  isOpen: boolean;
}

// Each tab has its own, so that none overwrites another's.
const drafts = remembered<Draft[]>("score-drafts", [], "sessionStorage");

const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

export const draftsAt = (place: string) => drafts.value.filter((draft) => draft.place === place);

function update(draft: Draft, changes: Partial<Draft>) {
  drafts.value = drafts.value.map((one) => (one === draft ? { ...one, ...changes } : one));
}

/** With no `old` score to rename, another name begins another score. */
export function typeInto(draft: Draft, typed: Typed, old: Score | undefined) {
  const target = "name" in typed && !old ? null : draft.target;
  update(draft, { typed: { ...draft.typed, ...typed }, target, id: newId() });
}

/** A thumb is the last word on its score, so no form that is saved later may undo it. */
export function followThumb(place: string, value: number, own: Score[]) {
  for (const draft of draftsAt(place)) {
    const old = scoreAt(draft.target, own);
    const { name, value: shown, comment } = meant(draft, old);
    if (name === QUICK) {
      // Unless it is typed, the value follows the stored score, where that is the thumb's.
      const follows = draft.target?.name === QUICK && !draft.target.id && !("value" in draft.typed);
      if (!follows) typeInto(draft, { value: `${value}` }, old);
    } else if (old?.name === QUICK) {
      typeInto(draft, { name, value: `${shown ?? ""}`, comment: comment ?? "" }, undefined);
    }
  }
}

export function discard(draft: Draft) {
  drafts.value = drafts.value.filter(({ id }) => id !== draft.id);
}

/** Closes the form that is open there, and keeps what was typed. */
export function putAway(place: string) {
  const open = draftsAt(place).find(({ isOpen }) => isOpen);
  if (open && Object.values(open.typed).some(Boolean)) update(open, { isOpen: false });
  else if (open) discard(open);
}

/** It goes on with the draft that has this key, or else with one that was begun for that score. */
export function openDraft(place: string, target: Target | null, own: Score[], key?: string) {
  putAway(place);
  const edited = (one: Target | null) => scoreAt(one, own)?.id ?? one?.name;
  const begun = draftsAt(place).find((draft) =>
    key ? draft.key === key : edited(draft.target) === edited(target),
  );
  const fresh = { key: newId(), place, target, typed: {}, id: newId(), isOpen: true };
  if (begun) update(begun, { isOpen: true });
  else drafts.value = [...drafts.value, fresh];
}

/** What was typed while it was on its way stays, as an edit of the stored score. */
export function markSaved(sent: Draft, { id, name }: Score) {
  discard(sent);
  const changed = draftsAt(sent.place).find(({ key }) => key === sent.key);
  if (changed) update(changed, { target: { id, name } });
}

/** Among an author's scores of one run or span. A name has one value, but may have many comments. */
export function scoreAt(target: Target | null, own: Score[]): Score | undefined {
  if (!target) return;
  const named = own.filter(({ name }) => name === target.name);
  const same = target.id && own.find(({ id, replaces }) => [id, replaces].includes(target.id!));
  const comment = target.id ? undefined : named.at(-1);
  return same || (named.findLast(({ value }) => value !== null) ?? comment);
}

/** A typed value: a number, true or false, a text, or nothing for a bare comment. */
function valueOf(typed: string): Score["value"] {
  const text = typed.trim();
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return /^[-+]?(\d{1,15}(\.\d+)?|\.\d+)$/.test(text) ? Number(text) : text || null;
}

/** The score that a draft means. A field that was not touched stays exactly as it is stored. */
export const meant = ({ typed, target }: Draft, old: Score | undefined) => ({
  name: typed.name?.trim() ?? old?.name ?? target?.name ?? "",
  value: typed.value === undefined ? (old?.value ?? null) : valueOf(typed.value),
  comment: typed.comment === undefined ? (old?.comment ?? null) : typed.comment.trim() || null,
});
