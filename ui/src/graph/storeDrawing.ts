/** Which nodes and edges of a store are drawn, and how each looks. */

import type { Detail, Note, Snapshot, SnapshotEdge, StoreChanges } from "../data/types";
import { contextItems, listOf } from "../detail/notes";
import { asText } from "../format";
import type { DiagramEdge, DiagramNode } from "./Diagram";
import { endsKey } from "./layout";

/** Of a larger store, only what is lit or changed is drawn, and some of what lies next to it. */
const FEW_NODES = 14;
const NEAR_NODES = 24;
const MOST_NODES = 250;

/** The ranks of each chosen node, and the nodes and edges on the paths that led to them. */
function highlights(store: Snapshot, contexts: Note[], picked?: string) {
  const ids = new Map(store.nodes.map(({ id, name }) => [name, id]));
  for (const { id } of store.nodes) ids.set(id, id);
  const ranks = new Map<string, number>();
  const paths: string[][] = [];
  for (const [i, item] of contexts.flatMap((note) => [...contextItems(note).entries()])) {
    const id = ids.get(asText(item.id)) ?? ids.get(asText(item.name));
    if (id === undefined) continue;
    const rank = typeof item.rank === "number" ? item.rank : i + 1;
    ranks.set(id, Math.min(rank, ranks.get(id) ?? rank));
    paths.push([...listOf(item.path).flatMap((step) => ids.get(asText(step)) ?? []), id]);
  }
  const shown = ranks.has(picked ?? "") ? paths.filter((path) => path.at(-1) === picked) : paths;
  const steps = shown.flatMap((path) =>
    path
      .slice(1)
      .flatMap((target, i) => [
        endsKey({ source: path[i]!, target }),
        endsKey({ source: target, target: path[i]! }),
      ]),
  );
  return { ranks, all: paths.flat(), onPath: new Set(shown.flat()), steps: new Set(steps) };
}

function marksOf(changes: StoreChanges | null) {
  return new Map([
    ...(changes?.added ?? []).map(({ id }) => [id, "added"] as const),
    ...(changes?.changed ?? []).map(([{ id }]) => [id, "changed"] as const),
    ...(changes?.removed ?? []).map(({ id }) => [id, "removed"] as const),
  ]);
}

/** Every edge that is or was there. Those between the same nodes differ by label and number. */
function markedEdges(now: SnapshotEdge[], changes: StoreChanges | null) {
  const nameOf = ({ source, target, label }: SnapshotEdge) =>
    JSON.stringify([source, target, label]);
  const added = Map.groupBy(changes?.added_edges ?? [], nameOf);
  const removed = Map.groupBy(changes?.removed_edges ?? [], nameOf);
  const all = Map.groupBy([...now, ...(changes?.removed_edges ?? [])], nameOf);
  return [...all].flatMap(([name, alike]) => {
    const steady = alike.length - ((added.get(name) ?? removed.get(name))?.length ?? 0);
    const mark = added.has(name) ? "added" : "removed";
    return alike.map((edge, i) => ({
      ...edge,
      key: name + i,
      mark: i < steady ? undefined : mark,
    }));
  });
}

function chosenNodes(store: Snapshot, notable: Set<string>, wide: boolean): Set<string> {
  const touching = store.edges.filter((e) => notable.has(e.source) || notable.has(e.target));
  const near = new Set([...notable, ...touching.flatMap((e) => [e.source, e.target])]);
  const fill = wide || !notable.size || store.nodes.length <= FEW_NODES;
  const all = new Set([...near, ...(fill ? store.nodes.map(({ id }) => id) : [])]);
  const most = fill ? MOST_NODES : Math.min(MOST_NODES, Math.max(NEAR_NODES, notable.size));
  return new Set([...all].slice(0, most));
}

export function storeDrawing(
  now: Snapshot,
  detail: Detail,
  picked: string | undefined,
  wide: boolean,
) {
  const changes = detail.store_changes;
  const store = {
    nodes: [...now.nodes, ...(changes?.removed ?? [])],
    edges: markedEdges(now.edges, changes),
  };
  const byId = new Map(store.nodes.map((node) => [node.id, node]));
  const { ranks, all, onPath, steps } = highlights(store, detail.contexts, picked);
  const marks = marksOf(changes);
  const relinked = store.edges.filter(({ mark }) => mark);
  const ends = relinked.flatMap(({ source, target }) => [source, target]);
  const notable = new Set([...all, ...marks.keys(), ...ends]);
  const kept = chosenNodes(store, notable, wide);
  if (byId.has(picked ?? "")) kept.add(picked!);

  const nodes = [...kept].map((id): DiagramNode => {
    const mark = marks.get(id);
    const light = onPath.has(id) ? "lit" : onPath.size && !mark ? "idle" : "";
    const badge = [ranks.has(id) && `#${ranks.get(id)}`, mark].filter(Boolean).join(" ");
    return {
      ...byId.get(id)!,
      badge,
      look: `${light} ${mark ?? ""} ${id === picked ? "selected" : ""}`,
    };
  });
  const edges = store.edges
    .filter(({ source, target }) => kept.has(source) && kept.has(target))
    .map(({ mark, ...edge }): DiagramEdge => {
      const sign = mark === "added" ? "+" : "−";
      const lit = mark !== "removed" && steps.has(endsKey(edge));
      const look = `${lit ? "lit" : mark ? "taken" : "idle"} ${mark ?? ""}`;
      return { ...edge, look, label: mark ? `${sign} ${edge.label}`.trim() : edge.label };
    });
  const focus = byId.has(picked ?? "") ? [picked!] : [...notable];
  return { nodes, edges, focus, total: byId.size, picked: byId.get(picked ?? "") };
}
