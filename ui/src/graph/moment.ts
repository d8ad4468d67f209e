/** A node or an edge as it stood at one stop of the stepper.
 *
 * Time alone will not do: a hop may end after later ones, which ran beside it or inside it.
 */

import type { Branch } from "../data/tree";
import type { Status, Visit } from "../data/types";
import type { Stops } from "../run/stops";

const MILDEST_FIRST = ["ok", "cancelled", "warning", "paused", "interrupted", "failed", "running"];

export interface Moment {
  /** The stop that holds the selection, and whether more is to come in it. */
  at: number;
  midway: boolean;
  hasBegun: (visit: Visit) => boolean;
  isOver: (visit: Visit) => boolean;
}

/** It holds the stops up to the selected one, and nothing of the others. None for the last one. */
export function momentAt(stops: Stops, selected: Branch | undefined): Moment | undefined {
  const [at, reached] = [stops.around(selected), stops.lastBegun(selected)];
  if (at === undefined || reached === undefined || reached === stops.all.length - 1) return;
  const shownUntil = (branch: Branch) => {
    const inner = stops.inside.get(branch);
    return inner ? stops.all[inner.first]!.row.started : (branch.row.ended ?? Infinity);
  };
  const until = stops.all
    .slice(0, reached + 1)
    .reduce((latest, stop) => Math.max(latest, shownUntil(stop)), shownUntil(selected!));
  const nextBegan = stops.all[reached + 1]!.row.started;
  const spanOf = (visit: Visit) => stops.tree.byId.get(visit.span ?? "");
  const isDone = (branch: Branch | undefined, ended: number | null | undefined) =>
    (ended ?? Infinity) <= until && ((branch && stops.inside.get(branch)?.last) ?? 0) <= reached;
  const stop = stops.all[at]!;
  return {
    at,
    midway: stop.row.ended === undefined || !isDone(stop, stop.row.ended),
    hasBegun(visit) {
      const branch = spanOf(visit);
      // An agent or a workflow comes into the picture with its first stop.
      const leads = branch?.row.kind === "agent" || branch?.row.kind === "workflow";
      const place = (leads ? stops.inside.get(branch)?.first : undefined) ?? stops.around(branch);
      if (place === undefined) return visit.started < until;
      // What a stop does after the stops inside it waits for those.
      const waits = (stops.inside.get(stops.all[place]!)?.last ?? 0) > reached;
      return place <= reached && visit.started <= (waits ? Math.min(until, nextBegan) : until);
    },
    isOver: (visit) => isDone(spanOf(visit), visit.ended),
  };
}

export interface Standing {
  count: number;
  failures: number;
  guesses: number;
  /** The worst so far, but `running` while it is at work; null if it was not reached. */
  status: Status | null;
}

/** At that moment, or else by now. */
export function standing(visits: Visit[], moment: Moment | undefined): Standing {
  const begun = moment ? visits.filter(moment.hasBegun) : visits;
  const isOver = moment?.isOver ?? (() => true);
  const statuses = new Set(begun.map((visit) => (isOver(visit) ? visit.status : "running")));
  return {
    count: begun.length,
    failures: begun.filter((visit) => visit.failed && isOver(visit)).length,
    guesses: begun.filter((visit) => visit.guessed && isOver(visit)).length,
    status: (MILDEST_FIRST as Status[]).findLast((status) => statuses.has(status)) ?? null,
  };
}
