/** What is fetched only for the rows on screen, as they rest. */

import { useMemo } from "preact/hooks";
import { query, runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Row, Sighting } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { Filter } from "./useFilter";

/** A row that changes is a new one, and is asked about again. */
function useByRow<T>(route: string, q: string | undefined, rows: Row[], scrolling: boolean) {
  const known = useMemo(() => new WeakMap<Row, T | undefined>(), [route, q]);
  const missing = rows.filter((row) => !known.has(row));
  const spans = missing.map((row) => row.id).join();
  const path = spans && !scrolling ? route + query({ q, spans }) : null;
  const { data, stale } = useAnswer<Record<string, T>>(path);
  if (data && !stale) for (const row of missing) known.set(row, data[row.id]);
  return known;
}

/** A long run arrives without previews. */
export function usePreviews(run: string, onScreen: Branch[], scrolling: boolean) {
  const lacking = onScreen.map(({ row }) => row).filter((row) => row.preview === undefined);
  const known = useByRow<string>(`${runPath(run)}/previews`, undefined, lacking, scrolling);
  return (row: Row) => row.preview ?? known.get(row);
}

/** Where a span holds the filter's words, if its row does not show them. */
export function useSightings(
  run: string,
  onScreen: Branch[],
  scrolling: boolean,
  filter: Filter | undefined,
) {
  const hits = filter?.searched && filter.matches ? onScreen.filter(filter.matches) : [];
  const rows = hits.map(({ row }) => row);
  return useByRow<Sighting | null>(`${runPath(run)}/sightings`, filter?.words, rows, scrolling);
}
