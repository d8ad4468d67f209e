/** Nodes and edges, drawn. The run's graph and the store snapshot both use it. */

import { useMemo, useRef, useState } from "preact/hooks";
import { iconPath } from "../common/Icon";
import type { Status } from "../data/types";
import { clip } from "../format";
import {
  around,
  type Box,
  curve,
  directRoute,
  endsKey,
  frames,
  GROUP_TITLE,
  halfway,
  type Layout,
  layOut,
  leaving,
  type Shape,
} from "./layout";
import { Viewport } from "./Viewport";

export interface DiagramNode {
  id: string;
  name: string;
  kind: string;
  parent?: string | null;
  /** Class names: `idle`, `lit`, `selected`, an agent's hue. */
  look: string;
  badge?: string;
  status?: Status | "guessed" | null;
  /** Set on a node that holds others: an open one is drawn as a frame around them. */
  fold?: "open" | "folded";
}

export interface DiagramEdge {
  /** Two nodes may have several edges. */
  key: string;
  source: string;
  target: string;
  look: string;
  label?: string;
  /** Drawn like a label, but given no room in the layout, as it changes while a run grows. */
  badge?: string;
}

interface Props {
  label: string;
  nodes: DiagramNode[];
  edges: DiagramEdge[];
  /** The nodes to keep in view. */
  focus: string[];
  onPick: (id: string) => void;
  onFold?: (id: string) => void;
}

const LONGEST_NAME = 26;
const ruler = document.createElement("canvas").getContext("2d")!;
const isTerminal = ({ kind }: DiagramNode) => kind === "start" || kind === "end";

function textWidth(text: string): number {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(ruler.measureText(text).width);
}

function shapeOf(nodes: DiagramNode[], edges: DiagramEdge[]): Shape {
  const sized = (node: DiagramNode) =>
    isTerminal(node)
      ? { ...node, width: 48, height: 22 }
      : {
          ...node,
          width: textWidth(clip(node.name, LONGEST_NAME)) + (node.fold ? 76 : 58),
          height: 32,
        };
  const members = Map.groupBy(nodes, ({ parent }) => parent);
  // A frame cannot be laid out as the end of an edge, so its entry or exit stands in.
  const door = (id: string, kind: "start" | "end") => {
    for (let inner; (inner = members.get(id));) {
      id = (inner.find((node) => node.kind === kind) ?? inner.at(kind === "start" ? 0 : -1)!).id;
    }
    return id;
  };
  return {
    nodes: nodes.filter((node) => node.fold !== "open").map(sized),
    groups: nodes.filter((node) => node.fold === "open"),
    edges: edges.map((edge) => ({
      key: edge.key,
      source: door(edge.source, edge.source === edge.target ? "start" : "end"),
      target: door(edge.target, "start"),
      labelWidth: edge.label ? textWidth(clip(edge.label, 20)) : 0,
    })),
  };
}

/** Whichever direction shows the graph larger in a pane that is wider than high. */
function bestLayout(shape: Shape): { layout: Layout; across: boolean } {
  const [first, second] = [true, false].map((across) => {
    const layout = layOut(shape, across);
    const { width, height } = around([...layout.boxes.values()]);
    return {
      layout,
      across,
      scale: Math.min(1, (innerWidth * 0.62) / width, (innerHeight * 0.38) / height),
    };
  });
  return second!.scale > first!.scale ? second! : first!;
}

const pressable = (action: () => void) => ({
  role: "button" as const,
  tabindex: 0,
  onClick: action,
  onKeyDown: (event: KeyboardEvent) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  },
});

const Glyph = ({
  name,
  x,
  y,
  look = "",
}: {
  name: string;
  x: number;
  y: number;
  look?: string;
}) => (
  <path
    class={`glyph ${look}`}
    d={iconPath(name)}
    transform={`translate(${x} ${y - 7}) scale(.875)`}
  />
);

function Node({
  node,
  box,
  onPick,
  onFold,
}: { node: DiagramNode; box: Box } & Pick<Props, "onPick" | "onFold">) {
  const { width, height } = box;
  const place = `translate(${box.x - width / 2} ${box.y - height / 2})`;
  if (isTerminal(node)) {
    return (
      <g class={`node terminal ${node.look}`} transform={place}>
        <rect width={width} height={height} rx={height / 2} />
        <text x={width / 2} y={height / 2}>
          {node.kind}
        </text>
      </g>
    );
  }
  const open = node.fold === "open";
  const middle = open ? GROUP_TITLE / 2 + 2 : height / 2;
  const right = width - (node.fold ? 18 : 0);
  const label = [node.kind, node.name, node.badge, node.status].filter(Boolean).join(" ");
  return (
    <g
      class={`node ${open ? "frame" : ""} ${node.look}`}
      transform={place}
      data-node={node.name}
      data-status={node.status}
    >
      <g {...pressable(() => onPick(node.id))}>
        <title>{label}</title>
        <rect width={width} height={height} rx={node.kind === "tool" ? 16 : 6} />
        <Glyph name={node.kind} x={10} y={middle} />
        <text x={30} y={middle}>
          {clip(node.name, LONGEST_NAME)}
        </text>
        {node.status && (
          <Glyph name={node.status} x={right - 22} y={middle} look={`status ${node.status}`} />
        )}
        {node.badge && (
          <g class="counter" transform={`translate(${width - 2 - node.badge.length * 3} -2)`}>
            <rect
              x={-5 - node.badge.length * 3}
              y={-8}
              width={10 + node.badge.length * 6}
              height={15}
              rx={7.5}
            />
            <text>{node.badge}</text>
          </g>
        )}
      </g>
      {node.fold && (
        <g
          class="folder"
          aria-label={`${open ? "Fold" : "Unfold"} ${node.name}`}
          {...pressable(() => onFold?.(node.id))}
        >
          <rect x={width - 24} y={middle - 10} width={20} height={20} rx={4} />
          <Glyph name={open ? "minus" : "plus"} x={width - 21} y={middle} />
        </g>
      )}
    </g>
  );
}

export function Diagram({ label, nodes, edges, focus, onPick, onFold }: Props) {
  const [tidied, setTidied] = useState(0);
  const folding = nodes.flatMap((node) => (node.fold ? node.id + node.fold : [])).join();
  const edition = `${tidied} ${folding}`;
  const kept = useRef<{ edition: string; layout: Layout; across: boolean } | null>(null);
  const { shape, layout } = useMemo(() => {
    const shape = shapeOf(nodes, edges);
    const old = kept.current;
    kept.current =
      old?.edition === edition
        ? { ...old, layout: layOut(shape, old.across, old.layout) }
        : { edition, ...bestLayout(shape) };
    return { shape, layout: kept.current.layout };
  }, [edition, nodes.map((node) => node.id).join(), edges.map(({ key }) => key).join()]);

  const boxes = useMemo(() => new Map([...layout.boxes, ...frames(shape, layout)]), [layout]);
  const drawn = (open: boolean) =>
    nodes.map((node) => {
      const box = (node.fold === "open") === open && boxes.get(node.id);
      return box && <Node key={node.id} {...{ node, box, onPick, onFold }} />;
    });
  const alongside = Map.groupBy(edges, endsKey);
  const routeOf = (edge: DiagramEdge, from: Box, to: Box) => {
    let points = layout.routes.get(edge.key);
    if (!points) return directRoute(from, to, alongside.get(endsKey(edge))!.indexOf(edge));
    if (!layout.boxes.has(edge.source)) points = leaving(from, points);
    return layout.boxes.has(edge.target) ? points : leaving(to, points.toReversed()).reverse();
  };
  const focused = focus.flatMap((id) => boxes.get(id) ?? []);
  const bends = [...layout.routes.values()].flat().map((p) => ({ ...p, width: 0, height: 0 }));
  return (
    <Viewport
      label={label}
      content={around([...boxes.values(), ...bends], 4)}
      fitOn={edition}
      focus={focused.length ? around(focused, 12) : undefined}
      tools={layout.patched && <button onClick={() => setTidied(tidied + 1)}>Tidy up</button>}
    >
      <defs>
        {["idle", "taken", "lit"].map((look) => (
          <marker
            id={`arrow-${look}`}
            class={look}
            viewBox="0 0 8 8"
            refX="7.5"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 .5 8 4 0 7.5Z" />
          </marker>
        ))}
      </defs>
      {drawn(true)}
      {edges.map((edge) => {
        const [from, to] = [boxes.get(edge.source), boxes.get(edge.target)];
        if (!from || !to) return null;
        const points = routeOf(edge, from, to);
        const middle = halfway(points);
        const text = edge.badge ?? (edge.label && clip(edge.label, 20));
        return (
          <g key={edge.key} class={`edge ${edge.look}`} data-edge={`${edge.source} ${edge.target}`}>
            <path d={curve(points)} marker-end={`url(#arrow-${edge.look.split(" ")[0]})`} />
            {text && (
              <text x={middle.x} y={middle.y}>
                {text}
              </text>
            )}
          </g>
        );
      })}
      {drawn(false)}
    </Viewport>
  );
}
