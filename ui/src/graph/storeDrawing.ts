/** Which nodes and edges of a store are drawn, and how each looks. */

import type { Detail, Note, Snapshot, StoreChanges } from "../data/types";
import { contextItems, listOf } from "../detail/notes";
import { asText } from "../format";
import type { DiagramEdge, DiagramNode } from "./Diagram";
import { edgeKey } from "./layout";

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
        edgeKey({ source: path[i]!, target }),
        edgeKey({ source: target, target: path[i]! }),
      ]),
  );
  return { ranks, all: paths.flat(), onPath: new Set(shown.flat()), steps: new Set(steps) };
}

function marksOf(changes: StoreChanges | null) {
  const marked = <T>(items: T[] = [], key: (item: T) => string, mark: string) =>
    items.map((item) => [key(item), mark] as const);
  return {
    nodes: new Map([
      ...marked(changes?.added, ({ id }) => id, "added"),
      ...marked(changes?.changed, ([{ id }]) => id, "changed"),
      ...marked(changes?.removed, ({ id }) => id, "removed"),
    ]),
    edges: new Map([
      ...marked(changes?.removed_edges, edgeKey, "removed"),
      ...marked(changes?.added_edges, edgeKey, "added"),
    ]),
  };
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
    edges: [...(changes?.removed_edges ?? []), ...now.edges],
  };
  const byId = new Map(store.nodes.map((node) => [node.id, node]));
  const { ranks, all, onPath, steps } = highlights(store, detail.contexts, picked);
  const marks = marksOf(changes);
  const relinked = store.edges.filter((edge) => marks.edges.has(edgeKey(edge)));
  const ends = relinked.flatMap(({ source, target }) => [source, target]);
  const notable = new Set([...all, ...marks.nodes.keys(), ...ends]);
  const kept = chosenNodes(store, notable, wide);
  if (byId.has(picked ?? "")) kept.add(picked!);

  const nodes = [...kept].map((id): DiagramNode => {
    const mark = marks.nodes.get(id);
    const light = onPath.has(id) ? "lit" : onPath.size && !mark ? "idle" : "";
    const badge = [ranks.has(id) && `#${ranks.get(id)}`, mark].filter(Boolean).join(" ");
    return {
      ...byId.get(id)!,
      badge,
      look: `${light} ${mark ?? ""} ${id === picked ? "selected" : ""}`,
    };
  });
  const edges = [...new Map(store.edges.map((edge) => [edgeKey(edge), edge]))]
    .filter(([, { source, target }]) => kept.has(source) && kept.has(target))
    .map(([key, edge]): DiagramEdge => {
      const mark = marks.edges.get(key);
      const sign = mark === "added" ? "+" : "−";
      const look = `${steps.has(key) ? "lit" : mark ? "taken" : "idle"} ${mark ?? ""}`;
      return { ...edge, look, label: mark ? `${sign} ${edge.label}`.trim() : edge.label };
    });
  const focus = byId.has(picked ?? "") ? [picked!] : [...notable];
  return { nodes, edges, focus, total: byId.size, picked: byId.get(picked ?? "") };
}
