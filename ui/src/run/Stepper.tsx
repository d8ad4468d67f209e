/** Steps through the hops of a run, or its model and tool calls if it has none. */

import { useMemo } from "preact/hooks";
import { IconButton } from "../common/controls";
import { useKeys } from "../common/useKeys";
import { type Branch, lineage, type Tree } from "../data/tree";
import { count, plural } from "../format";
import type { Select } from "../timeline/folding";

function stopsOf(tree: Tree) {
  const hops = tree.order.filter(({ row }) => row.kind === "step");
  const calls = () => tree.order.filter(({ row }) => row.kind === "model" || row.kind === "tool");
  const stops = (hops.length ? hops : calls()).sort((a, b) => a.row.started - b.row.started);
  return {
    stops,
    noun: hops.length ? "hop" : "call",
    places: new Map(stops.map((s, i) => [s, i])),
  };
}

/** The stops of a run, and the number of the one that holds the selection. */
export function useStops(tree: Tree, selected: Branch | undefined) {
  const { stops, noun, places } = useMemo(() => stopsOf(tree), [tree]);
  const inside = [...lineage(selected)].find((branch) => places.has(branch));
  return { stops, noun, at: inside && places.get(inside)! };
}

export function Stepper({
  tree,
  selected,
  select,
}: {
  tree: Tree;
  selected: Branch | undefined;
  select: Select;
}) {
  const { stops, noun, at } = useStops(tree, selected);
  const started = selected?.row.started ?? -Infinity;
  const next = at === undefined ? stops.find(({ row }) => row.started >= started) : stops[at + 1];
  const previous =
    at === undefined ? stops.findLast(({ row }) => row.started < started) : stops[at - 1];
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
