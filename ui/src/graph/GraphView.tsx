/** The run's graph: what was declared, the path taken so far, and where the selection is. */

import { useMemo, useState } from "preact/hooks";
import { Empty, Pending } from "../common/states";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Graph, GraphEdge, GraphNode, Status } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { count } from "../format";
import { type Select, toggled } from "../timeline/folding";
import { Diagram, type DiagramEdge, type DiagramNode } from "./Diagram";
import { edgeKey } from "./layout";

/** Each node with the subgraphs around it, nearest first. */
function nesting(graph: Graph): Map<string, string[]> {
  const parents = new Map(graph.nodes.map(({ id, parent }) => [id, parent]));
  const around = (id: string) => {
    const found = new Set([id]);
    for (let at = parents.get(id); at && parents.has(at); at = parents.get(at)) {
      if (found.has(at)) return [id];
      found.add(at);
    }
    return [...found];
  };
  return new Map(graph.nodes.map(({ id }) => [id, around(id)]));
}

/** A node that is at work reads as running, whatever befell it before. */
function statusOf(node: GraphNode, run: LiveRun): Status | null {
  const rows = node.spans.flatMap((id) => run.tree.byId.get(id)?.row ?? []);
  if (rows.some((row) => row.status === "running")) return "running";
  return node.status === "running" ? null : node.status;
}

/** While a finished hop is selected, the graph is drawn as it stood when that hop ended. */
function notYetReached(graph: Graph, { tree }: LiveRun, selected: Branch | undefined): Set<string> {
  const until = selected?.row.kind === "step" ? selected.row.ended : undefined;
  if (until === undefined) return new Set();
  const isLater = (span: string | undefined) =>
    (tree.byId.get(span ?? "")?.row.started ?? 0) > until;
  const goesOn = graph.nodes.some(({ kind, spans }) => kind === "step" && isLater(spans.at(-1)));
  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  const later = graph.nodes.filter(({ kind, spans, parent }) => {
    if (kind === "end") return goesOn;
    return isLater((kind === "start" ? byId.get(parent ?? "")?.spans : spans)?.[0]);
  });
  return new Set(later.map(({ id }) => id));
}

/** Edges between the nodes that are drawn. Those into a folded subgraph end at its node. */
function drawnEdges(graph: Graph, drawnAs: (id: string) => string | undefined) {
  const members = Map.groupBy(graph.nodes, ({ parent }) => parent);
  // A frame cannot be laid out as the end of an edge, so its entry or exit stands in.
  const door = (id: string, kind: "start" | "end") => {
    const seen = new Set<string>();
    for (let inner; (inner = members.get(id)) && !seen.has(id);) {
      seen.add(id);
      id = (inner.find((node) => node.kind === kind) ?? inner.at(kind === "start" ? 0 : -1)!).id;
    }
    return drawnAs(id);
  };
  const merged = new Map<string, GraphEdge>();
  for (const edge of graph.edges) {
    const [source, target] = [door(edge.source, "end"), door(edge.target, "start")];
    if (source === undefined || target === undefined) continue;
    if (source === target && edge.source !== edge.target) continue;
    const key = edgeKey({ source, target });
    merged.set(key, { ...edge, source, target, count: edge.count + (merged.get(key)?.count ?? 0) });
  }
  return [...merged.values()];
}

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: Select;
}

export function GraphView({ run, selected, select }: Props) {
  const { data: graph, error } = useAnswer<Graph>(`${runPath(run.head.id)}/graph`, run.cursor);
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const around = useMemo(() => graph && nesting(graph), [graph]);
  if (!graph || !around) return <Pending error={error} />;
  if (!graph.nodes.length) {
    return (
      <Empty title="Nothing to draw">
        <p>Agents, steps and tools appear here as they are declared or called.</p>
      </Empty>
    );
  }

  const drawnAs = (id: string) => {
    const lineage = around.get(id);
    return lineage?.findLast((above) => folded.has(above)) ?? lineage?.[0];
  };
  const holders = new Set([...around.values()].map((lineage) => lineage[1]));
  const nodeOf = (span: string | undefined) =>
    span !== undefined && Object.hasOwn(graph.span_nodes, span)
      ? graph.span_nodes[span]
      : undefined;
  const chosen = drawnAs(nodeOf(selected?.row.id) ?? "");
  const later = notYetReached(graph, run, selected);

  const nodes = graph.nodes
    .filter(({ id }) => drawnAs(id) === id)
    .sort((a, b) => around.get(a.id)!.length - around.get(b.id)!.length)
    .map((node): DiagramNode => {
      const status = statusOf(node, run);
      const reached = status === "running" || (node.status !== null && !later.has(node.id));
      const hue = node.kind === "agent" ? run.tree.hue(node.name) : "";
      const failures = node.failures && node.count > 1 ? `, ${count(node.failures)} failed` : "";
      return {
        ...node,
        parent: around.get(node.id)![1],
        look: `${reached ? hue : "idle"} ${node.id === chosen ? "selected" : ""}`,
        status: reached ? status : null,
        badge: reached && node.count > 1 ? `×${count(node.count)}${failures}` : undefined,
        fold: !holders.has(node.id) ? undefined : folded.has(node.id) ? "folded" : "open",
      };
    });
  const active = new Set(nodes.flatMap(({ id, status }) => (status === "running" ? id : [])));
  const edges = drawnEdges(graph, drawnAs).map((edge): DiagramEdge => {
    const taken = edge.count > 0 && !later.has(edge.target) && !later.has(edge.source);
    const lit = taken && (edge.target === chosen || active.has(edge.target));
    const dashed = edge.conditional || edge.kind === "handoff";
    return {
      ...edge,
      look: `${lit ? "lit" : taken ? "taken" : "idle"}${dashed ? " dashed" : ""}`,
      label: edge.kind === "handoff" ? "handoff" : undefined,
      badge: taken && edge.count > 1 && edge.kind !== "tool" ? `×${count(edge.count)}` : undefined,
    };
  });

  // Picking a node again goes to its next execution.
  const pick = (id: string) => {
    const { spans } = graph.nodes.find((node) => node.id === id)!;
    const next = spans[(spans.indexOf(selected?.row.id ?? "") + 1) % spans.length];
    if (next) select(next);
  };
  return (
    <Diagram
      label="Graph of the run"
      {...{ nodes, edges }}
      focus={chosen}
      onPick={pick}
      onFold={(id) => setFolded(toggled(folded, id))}
    />
  );
}
