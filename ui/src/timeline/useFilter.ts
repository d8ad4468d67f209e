import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useSettled } from "../common/hooks";
import { offlineRun, query, runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Matches } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { count, plural } from "../format";
import type { Select } from "./folding";
import { matcher } from "./matching";
import { termsOf } from "./words";

export type Filter = ReturnType<typeof useFilter>;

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
  const terms = useMemo(() => termsOf(words), [words]);
  const matches = useMemo(() => matcher(terms, only, new Set(found?.spans)), [terms, only, found]);
  const hits = useMemo(() => (matches ? run.tree.order.filter(matches) : []), [run, matches]);
  return {
    words,
    terms,
    only,
    matches,
    hits,
    searching,
    /** Whether the content of the spans has been searched. */
    searched: !!found,
    error: searching ? undefined : error,
  };
}

/** Steps from the selection to the next hit, and on from the last to the first. */
export function useHits(
  run: LiveRun,
  filter: Filter,
  selected: Branch | undefined,
  select: Select,
) {
  const { hits, searching, words } = filter;
  const step = (by: 1 | -1) => {
    const from = selected?.index ?? -1;
    const next =
      by > 0
        ? (hits.find(({ index }) => index > from) ?? hits[0])
        : (hits.findLast(({ index }) => index < from) ?? hits.at(-1));
    if (next) select(next.row.id, true);
  };
  // Enter is often pressed before the server has answered.
  const [owed, setOwed] = useState<{ by: 1 | -1; words: string } | null>(null);
  useLayoutEffect(() => {
    if (!owed || searching) return;
    if (owed.words === words) step(owed.by);
    setOwed(null);
  }, [searching]);

  const at = hits.indexOf(selected!);
  const tally =
    at < 0
      ? `${count(hits.length)} of ${plural(run.tree.order.length, "span")}`
      : `hit ${count(at + 1)} of ${count(hits.length)}`;
  const rowsOnly = words && !filter.searched ? ", by their rows alone" : "";
  return {
    step: (by: 1 | -1) => (searching ? setOwed({ by, words }) : step(by)),
    status: searching ? "Searching…" : filter.matches ? tally + rowsOnly : "",
  };
}
