import { signal } from "@preact/signals";
import { query, request } from "../data/source";
import type { Score } from "../data/types";
import { useAnswer } from "../data/useAnswer";

/** Grows with each change that this page makes, so that all who show scores ask again. */
const edits = signal(0);

export const useScores = (run: string): Score[] | undefined => {
  const { data, stale } = useAnswer<Score[]>(`scores${query({ run })}`, edits.value, 0);
  return stale ? undefined : data;
};

export const scoresOf = (run: string) => request<Score[]>(`scores${query({ run })}`);

export type Draft = Pick<Score, "run" | "span" | "name" | "value" | "comment">;

/** It takes the place of the caller's own score of that name. */
export async function putScore(draft: Draft) {
  const headers = { "Content-Type": "application/json" };
  await request("scores", { method: "POST", headers, body: JSON.stringify(draft) });
  edits.value++;
}

export async function removeScore({ run, id }: Score) {
  await request(`scores${query({ run, id })}`, { method: "DELETE" });
  edits.value++;
}

/** A typed value: a number, true or false, a text, or nothing for a bare comment. */
export function valueOf(typed: string): Score["value"] {
  const text = typed.trim();
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return /^[-+]?(\d{1,15}(\.\d+)?|\.\d+)$/.test(text) ? Number(text) : text || null;
}
