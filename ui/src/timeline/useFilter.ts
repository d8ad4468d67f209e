import { useMemo } from "preact/hooks";
import { useSettled } from "../common/hooks";
import { offlineRun, query, runPath } from "../data/source";
import type { Matches } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { count, plural } from "../format";
import { matcher } from "./lines";

/** The spans that match. Only the server knows which hold the words in their content. */
export function useFilter(run: LiveRun, typed: string, only: string) {
  const words = typed.trim();
  const asked = useSettled(words);
  const wanted = !offlineRun && !!words;
  const path = `${runPath(run.head.id)}/matches${query({ q: asked })}`;
  const { data, error, stale } = useAnswer<Matches>(
    wanted && asked ? path : null,
    run.cursor,
    1000,
  );
  const searching = wanted && (stale || asked !== words);
  const found = searching ? undefined : data;
  const matches = useMemo(() => matcher(words, only, new Set(found?.spans)), [words, only, found]);
  const hits = useMemo(() => (matches ? run.tree.order.filter(matches) : []), [run, matches]);

  const tally = `${count(hits.length)} of ${plural(run.tree.order.length, "span")}`;
  const rowsOnly = words && !found ? ", by their rows alone" : "";
  return {
    matches,
    hits,
    searching,
    error: searching ? undefined : error,
    status: searching ? "Searching…" : matches ? tally + rowsOnly : "",
  };
}
