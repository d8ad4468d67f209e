/** The run's graph: what was declared, the path taken so far, and where the selection is. */

import { useMemo, useState } from "preact/hooks";
import { Empty, Pending } from "../common/states";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Graph, GraphEdge } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { clip, count, failures } from "../format";
import { stopsOf } from "../run/stops";
import { type Select, toggled } from "../timeline/folding";
import { Diagram, type DiagramEdge, type DiagramNode } from "./Diagram";
import { momentAt, standing } from "./moment";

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

/** Edges between the nodes that are drawn. Those into a folded subgraph end at its node. */
function drawnEdges(graph: Graph, drawnAs: (id: string) => string | undefined) {
  const merged = new Map<string, GraphEdge>();
  for (const edge of graph.edges) {
    const [source, target] = [drawnAs(edge.source), drawnAs(edge.target)];
    if (source === undefined || target === undefined) continue;
    if (source === target && (source !== edge.source || target !== edge.target)) continue;
    const key = JSON.stringify([source, target, edge.kind]);
    const visits = [...edge.visits, ...(merged.get(key)?.visits ?? [])];
    merged.set(key, { ...edge, source, target, visits });
  }
  return [...merged].map(([key, edge]) => ({ ...edge, key }));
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
  const stops = stopsOf(run.tree);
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
  const upTo = momentAt(stops, selected);
  const stopped = graph.nodes.filter(
    (node) => node.stopped && standing(node.visits, upTo).count === node.count,
  );

  const nodes = graph.nodes
    .filter(({ id }) => drawnAs(id) === id)
    .sort((a, b) => around.get(a.id)!.length - around.get(b.id)!.length)
    .map((node): DiagramNode => {
      const { status, ...so } = standing(node.visits, upTo);
      const hue = node.kind === "agent" ? run.tree.hue(node.name) : "";
      const failed = failures({
        tool_errors: so.failures + so.guesses,
        guessed_errors: so.guesses,
      });
      const halted = stopped.includes(node);
      const badge = [
        so.count > 1 && `×${count(so.count)}${failed && `, ${failed}`}`,
        halted && "stopped here",
      ];
      return {
        ...node,
        parent: around.get(node.id)![1],
        look: `${status ? hue : "idle"} ${node.id === chosen ? "selected" : ""}`,
        status: halted ? "failed" : status === "ok" && so.guesses ? "guessed" : status,
        badge: badge.filter(Boolean).join(", "),
        fold: !holders.has(node.id) ? undefined : folded.has(node.id) ? "folded" : "open",
      };
    });
  const active = new Set(nodes.flatMap(({ id, status }) => (status === "running" ? id : [])));
  const edges = drawnEdges(graph, drawnAs).map((edge): DiagramEdge => {
    const times = standing(edge.visits, upTo).count;
    const taken = times > 0;
    const lit = taken && (edge.target === chosen || active.has(edge.target));
    const dashed = edge.conditional || edge.kind === "handoff";
    return {
      ...edge,
      look: `${lit ? "lit" : taken ? "taken" : "idle"}${dashed ? " dashed" : ""}`,
      label: edge.kind === "handoff" ? "handoff" : undefined,
      badge: times > 1 && edge.kind !== "tool" ? `×${count(times)}` : undefined,
    };
  });

  // Picking a node again goes to its next execution.
  const pick = (id: string) => {
    const { spans } = graph.nodes.find((node) => node.id === id)!;
    const next = spans[(spans.indexOf(selected?.row.id ?? "") + 1) % spans.length];
    if (next) select(next);
  };
  return (
    <>
      <Diagram
        label="Graph of the run"
        {...{ nodes, edges }}
        focus={chosen === undefined ? [] : [chosen]}
        onPick={pick}
        onFold={(id) => setFolded(toggled(folded, id))}
      />
      <p class="legend">
        {stopped.slice(0, 2).map((node) => (
          <span class="trouble">
            Stopped after {clip(node.name, 40)}: {clip(node.stopped!, 140)}{" "}
          </span>
        ))}
        {upTo && (
          <>
            As it stood {upTo.midway ? "during" : "after"} {stops.noun} {count(upTo.at + 1)}.{" "}
            <button class="link" onClick={() => select(null)}>
              Show the whole run
            </button>
          </>
        )}
      </p>
    </>
  );
}
