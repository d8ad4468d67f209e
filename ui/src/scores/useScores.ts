/** A run's scores, kept up to date once for all that show them, and the changes to them. */

import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { listen, RUN_LIST } from "../data/live";
import { type ApiError, query, request, RETRY_MS } from "../data/source";
import type { Score } from "../data/types";
import { oneAtATime } from "../data/useAnswer";

/** A stream has room for only so many topics. Every score also changes the list of runs. */
const MOST_TOPICS = 100;

const known = signal<Record<string, Score[]>>({});
const followed = new Map<string, { users: number; refresh: () => void; stop: () => void }>();

const scoresOf = (run: string) => request<Score[]>(`scores${query({ run })}`);

function follow(run: string) {
  const hasRoom = followed.size < MOST_TOPICS;
  const refresh: () => void = oneAtATime(
    async () => {
      try {
        const scores = await scoresOf(run);
        const isNews = JSON.stringify(scores) !== JSON.stringify(known.value[run]);
        if (followed.has(run) && isNews) known.value = { ...known.value, [run]: scores };
      } catch (error) {
        if ((error as ApiError).passing) setTimeout(() => followed.get(run)?.refresh(), RETRY_MS);
      }
    },
    hasRoom ? 0 : 5000,
  );
  refresh();
  return { users: 0, refresh, stop: listen(hasRoom ? `scores:${run}` : RUN_LIST, refresh) };
}

/** Those of the run and of its spans. */
export function useScores(run: string): Score[] {
  useLayoutEffect(() => {
    const entry = followed.get(run) ?? follow(run);
    followed.set(run, entry);
    entry.users++;
    return () => {
      if (--entry.users) return;
      entry.stop();
      followed.delete(run);
    };
  }, [run]);
  return known.value[run] ?? [];
}

let lastChange: Promise<unknown> = Promise.resolve();

/** Keys come faster than answers, so each change waits its turn, and is given the scores anew. */
export function changeScores<T>(run: string, change: (scores: Score[]) => Promise<T>): Promise<T> {
  const done = lastChange.then(async () => change(await scoresOf(run)));
  lastChange = done.catch(() => {}).then(() => followed.get(run)?.refresh());
  return done;
}

type Given = Pick<Score, "run" | "span" | "name" | "value" | "comment">;

/** With an `id`, sending it twice stores it once. */
export function putScore(given: Given & { id?: string; replaces?: string }) {
  const headers = { "Content-Type": "application/json" };
  return request<Score>("scores", { method: "POST", headers, body: JSON.stringify(given) });
}

export const removeScore = ({ run, id }: Score) =>
  request(`scores${query({ run, id })}`, { method: "DELETE" });
