/** Steps through the hops of a run, or its model and tool calls if it has none. */

import { IconButton } from "../common/controls";
import { useKeys } from "../common/useKeys";
import type { Branch, Tree } from "../data/tree";
import { count, plural } from "../format";
import type { Select } from "../timeline/folding";
import { stopsOf } from "./stops";

export function Stepper({
  tree,
  selected,
  select,
}: {
  tree: Tree;
  selected: Branch | undefined;
  select: Select;
}) {
  const known = stopsOf(tree);
  const { all: stops, noun } = known;
  const at = known.around(selected);
  const begun = known.lastBegun(selected);
  const started = selected?.row.started ?? -Infinity;
  const next =
    at === undefined ? stops.find(({ row }) => row.started >= started) : stops[begun! + 1];
  const previous =
    at === undefined
      ? stops.findLast(({ row }) => row.started < started)
      : stops[begun! > at ? begun! : at - 1];
  const back = () => previous && select(previous.row.id, true);
  const forward = () => next && select(next.row.id, true);
  useKeys({ "[": back, k: back, "]": forward, j: forward });

  if (!stops.length) return null;
  return (
    <div class="stepper">
      <IconButton icon="left" label={`Previous ${noun} (k)`} disabled={!previous} onClick={back} />
      <span role="status">
        {at === undefined
          ? plural(stops.length, noun)
          : `${noun} ${count(at + 1)} of ${count(stops.length)}`}
      </span>
      <IconButton icon="right" label={`Next ${noun} (j)`} disabled={!next} onClick={forward} />
    </div>
  );
}
