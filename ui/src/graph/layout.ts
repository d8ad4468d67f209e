/** Positions for a graph. Once placed, a node stays put: newcomers take the nearest free spot. */

import dagre from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

export interface Shape {
  nodes: { id: string; parent?: string | null; width: number; height: number }[];
  /** Nodes that enclose others. */
  groups: { id: string; parent?: string | null }[];
  /** `key` tells apart those between the same nodes. */
  edges: { key: string; source: string; target: string; labelWidth: number }[];
}

export interface Layout {
  boxes: Map<string, Box>;
  routes: Map<string, Point[]>;
  /** Whether some nodes were added later, so that a fresh layout would look better. */
  patched: boolean;
}

const GAP = 22;
const RANK_GAP = 38;
const GROUP_PADDING = 12;
export const GROUP_TITLE = 22;
/** Past this, a layered layout takes seconds. */
const MOST_LAYERED = 600;

export const endsKey = (edge: { source: string; target: string }) =>
  JSON.stringify([edge.source, edge.target]);

function layered({ nodes, groups, edges }: Shape, across: boolean): Layout {
  const graph = new dagre.graphlib.Graph({ compound: groups.length > 0, multigraph: true });
  const room = groups.length ? 12 : 0;
  graph.setGraph({ rankdir: across ? "LR" : "TB", nodesep: GAP + room, ranksep: RANK_GAP });
  // Dagre keeps nodes in plain objects, where a recorded id such as `constructor` is not safe.
  const names = new Map([...nodes, ...groups].map(({ id }, i) => [id, `n${i}`]));
  const name = (id: string) => names.get(id)!;
  for (const { id, width, height } of nodes) graph.setNode(name(id), { width, height });
  for (const { id } of groups) graph.setNode(name(id), {});
  for (const { id, parent } of [...nodes, ...groups]) {
    if (parent) graph.setParent(name(id), name(parent));
  }
  const between = edges.filter(({ source, target }) => source !== target);
  between.forEach(({ source, target, labelWidth: width }, i) => {
    graph.setEdge(
      name(source),
      name(target),
      { width, height: width && 14, labelpos: "c" },
      `e${i}`,
    );
  });
  dagre.layout(graph);
  return {
    boxes: new Map(nodes.map(({ id }) => [id, { ...(graph.node(name(id)) as Box) }])),
    routes: new Map(
      between.map((e, i) => [
        e.key,
        graph.edge(name(e.source), name(e.target), `e${i}`).points as Point[],
      ]),
    ),
    patched: false,
  };
}

const overlap = (a: Box, b: Box) =>
  Math.abs(a.x - b.x) < (a.width + b.width + GAP) / 2 &&
  Math.abs(a.y - b.y) < (a.height + b.height + GAP) / 2;

function extended(old: Layout, { nodes, edges }: Shape, across: boolean): Layout {
  const boxes = new Map(old.boxes);
  const sources = new Map(edges.toReversed().map(({ source, target }) => [target, source]));
  let last = [...boxes.values()].at(-1) ?? { x: 0, y: 0, width: 0, height: 0 };
  for (const { id, width, height } of nodes) {
    if (boxes.has(id)) continue;
    const from = boxes.get(sources.get(id) ?? "") ?? last;
    const box = across
      ? { x: from.x + (from.width + width) / 2 + RANK_GAP, y: from.y, width, height }
      : { x: from.x, y: from.y + (from.height + height) / 2 + RANK_GAP, width, height };
    const placed = [...boxes.values()];
    for (let hit; (hit = placed.find((other) => overlap(box, other)));) {
      if (across) box.y = hit.y + (hit.height + height) / 2 + GAP;
      else box.x = hit.x + (hit.width + width) / 2 + GAP;
    }
    boxes.set(id, (last = box));
  }
  return { ...old, boxes, patched: old.patched || boxes.size > old.boxes.size };
}

function grid({ nodes }: Shape): Layout {
  const columns = Math.ceil(Math.sqrt(nodes.length / 3));
  const pitch = nodes.reduce((most, node) => Math.max(most, node.width), 0) + GAP;
  const boxes = nodes.map(({ id, width, height }, i): [string, Box] => [
    id,
    { x: (i % columns) * pitch, y: Math.floor(i / columns) * (height + GAP), width, height },
  ]);
  return { boxes: new Map(boxes), routes: new Map(), patched: false };
}

export function layOut(shape: Shape, across: boolean, old?: Layout): Layout {
  if (shape.nodes.length + shape.edges.length > MOST_LAYERED) return grid(shape);
  if (old?.boxes.size) return extended(old, shape, across);
  try {
    return layered(shape, across);
  } catch {
    return grid(shape); // Dagre gives up on some graphs with cycles through subgraphs.
  }
}

export function around(boxes: Box[], padding = 0, title = 0): Box {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width, height } of boxes) {
    [left, right] = [Math.min(left, x - width / 2), Math.max(right, x + width / 2)];
    [top, bottom] = [Math.min(top, y - height / 2), Math.max(bottom, y + height / 2)];
  }
  const [width, height] = [right - left + 2 * padding, bottom - top + 2 * padding + title];
  return { x: (left + right) / 2, y: (top + bottom - title) / 2, width, height };
}

/** The frame of each group, around all that it holds. `groups` lists outer ones first. */
export function frames({ nodes, groups }: Shape, layout: Layout): Map<string, Box> {
  const found = new Map<string, Box>();
  for (const { id } of groups.toReversed()) {
    const members = [...nodes, ...groups].filter(({ parent }) => parent === id);
    const boxes = members.flatMap((one) => found.get(one.id) ?? layout.boxes.get(one.id) ?? []);
    if (boxes.length) found.set(id, around(boxes, GROUP_PADDING, GROUP_TITLE - GROUP_PADDING / 2));
  }
  return found;
}

/** Where the line from a box's centre to a point leaves the box. */
function border(box: Box, toward: Point): Point {
  const [dx, dy] = [toward.x - box.x, toward.y - box.y];
  const part = Math.min(
    box.width / 2 / Math.abs(dx || 1e-6),
    box.height / 2 / Math.abs(dy || 1e-6),
  );
  return { x: box.x + dx * part, y: box.y + dy * part };
}

const holds = (box: Box, { x, y }: Point) =>
  Math.abs(x - box.x) <= box.width / 2 && Math.abs(y - box.y) <= box.height / 2;

/** A route without its start inside a frame. */
export function leaving(frame: Box, points: Point[]): Point[] {
  const at = points.findLastIndex((point) => holds(frame, point));
  let [inside, outside] = [points[at], points[at + 1]];
  if (!inside || !outside) return points;
  for (let halvings = 12; halvings--;) {
    const middle: Point = { x: (inside.x + outside.x) / 2, y: (inside.y + outside.y) / 2 };
    if (holds(frame, middle)) inside = middle;
    else outside = middle;
  }
  return [outside, ...points.slice(at + 1)];
}

/** A way between two boxes that the layout has no route for. It bends, to clear its opposite and
 * the `earlier` ones between the same boxes. */
export function directRoute(from: Box, to: Box, earlier = 0): Point[] {
  if (from === to) {
    const [x, y] = [from.x + from.width / 2 - 22, from.y - from.height / 2];
    const top = y - 18 - 16 * earlier;
    return [
      { x: x - 10, y },
      { x: x - 12, y: top },
      { x, y: top - 2 },
      { x: x + 12, y: top },
      { x: x + 10, y },
    ];
  }
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const swing = 0.12 + (earlier * 40) / (Math.hypot(dx, dy) || 1);
  const bend = { x: from.x + dx / 2 - dy * swing, y: from.y + dy / 2 + dx * swing };
  return [border(from, bend), bend, border(to, bend)];
}

/** The middle of `curve`, which passes its inner points at a distance. */
export function halfway(points: Point[]): Point {
  const at = points.length >> 1;
  const [before, point, after] = [points[at - 1]!, points[at]!, points[at + 1] ?? points[at]!];
  const pull = points.length === 3 ? 1 / 4 : 1 / 8;
  const along = (axis: "x" | "y") =>
    point[axis] + pull * (before[axis] + after[axis] - 2 * point[axis]);
  return { x: along("x"), y: along("y") };
}

export function curve(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const bends = points.slice(1, -1).map((point, i) => {
    const next = points[i + 2]!;
    const end =
      i + 3 === points.length ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${at(point)} ${at(end)}`;
  });
  return `M${at(points[0]!)}${bends.join("") || `L${at(points.at(-1)!)}`}`;
}
