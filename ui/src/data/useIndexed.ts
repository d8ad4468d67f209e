import { useEffect, useState } from "preact/hooks";
import { RUN_LIST, useChanges } from "./live";
import { query } from "./source";
import type { Indexing } from "./types";
import { type Answer, useAnswer } from "./useAnswer";

const INDEXING_POLL_MS = 700;
const CLOCK_POLL_MS = 2000;

/**
 * A live answer about many runs. It does not wait for the index, and is asked again until that is
 * whole. The answer to another `filter` is never given, though that to another `view` of it is.
 */
export function useIndexed<T extends { indexing: Indexing | null }>(
  route: string,
  filter: Record<string, string | null | undefined>,
  view: Record<string, string | null | undefined>,
  restMs: number,
): Answer<T> {
  const [polls, setPolls] = useState(0);
  const changes = useChanges([RUN_LIST]);
  const start = `${route}${query({ ...filter, partial: "1" })}`;
  const answer = useAnswer<T>(start + query(view).replace("?", "&"), changes + polls, restMs);
  const data = answer.path?.startsWith(start) ? answer.data : undefined;
  // A running run overtakes others by its time so far, which no event tells.
  const byTime = view.sort === "duration";
  useEffect(() => {
    if (!data?.indexing && !byTime) return;
    const timer = setTimeout(
      () => setPolls((n) => n + 1),
      data?.indexing ? INDEXING_POLL_MS : CLOCK_POLL_MS,
    );
    return () => clearTimeout(timer);
  }, [data]);
  return { ...answer, data };
}
