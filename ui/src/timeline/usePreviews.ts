import { useMemo } from "preact/hooks";
import { query, runPath } from "../data/source";
import type { Row } from "../data/types";
import { useAnswer } from "../data/useAnswer";

/** A long run arrives without previews; those of the rows on screen are fetched as they rest. */
export function usePreviews(run: string, onScreen: Row[], scrolling: boolean) {
  const known = useMemo(() => new Map<string, string>(), [run]);
  const missing = onScreen.filter((row) => row.preview === undefined && !known.has(row.id));
  const spans = missing.map((row) => row.id).join();
  const path = spans && !scrolling ? `${runPath(run)}/previews${query({ spans })}` : null;
  const { data, stale } = useAnswer<Record<string, string>>(path);
  if (data && !stale) for (const row of missing) known.set(row.id, data[row.id] ?? "");
  return (row: Row) => row.preview ?? known.get(row.id);
}
