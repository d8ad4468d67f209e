/** A node or an edge as it stood at one moment of the run. */

import type { Row, Status, Visit } from "../data/types";

const MILDEST_FIRST = ["ok", "cancelled", "warning", "paused", "interrupted", "failed", "running"];

export interface Standing {
  count: number;
  failures: number;
  /** The worst so far, but `running` while it is at work; null if it was not reached. */
  status: Status | null;
}

/** By the end of the span `upTo`, or else by now. */
export function standing(visits: Visit[], upTo: Row | undefined, isEnd = false): Standing {
  const until = upTo?.ended ?? Infinity;
  // The next hop may start at the very moment at which this one ends, and so does the graph's end.
  const begun = visits.filter(
    ({ started }) => started < until || (started === until && (isEnd || started === upTo?.started)),
  );
  const isOver = ({ ended }: Visit) => (ended ?? Infinity) <= until;
  const statuses = new Set(begun.map((visit) => (isOver(visit) ? visit.status : "running")));
  return {
    count: begun.length,
    failures: begun.filter((visit) => visit.failed && isOver(visit)).length,
    status: (MILDEST_FIRST as Status[]).findLast((status) => statuses.has(status)) ?? null,
  };
}
