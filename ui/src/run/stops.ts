/** Where the stepper stops: at the hops of a run, or its model and tool calls if it has none. */

import { type Branch, lineage, type Tree } from "../data/tree";

export class Stops {
  /** In the order in which they began. Stops are known by their place in it. */
  readonly all: Branch[];
  readonly noun: string;
  /** For each span that holds stops, the first and the last of them. */
  readonly inside = new Map<Branch, { first: number; last: number }>();
  readonly #around = new Map<Branch | null | undefined, number>();

  constructor(readonly tree: Tree) {
    const hops = tree.order.filter(({ row }) => row.kind === "step");
    const calls = () => tree.order.filter(({ row }) => row.kind === "model" || row.kind === "tool");
    this.all = (hops.length ? hops : calls()).sort((a, b) => a.row.started - b.row.started);
    this.noun = hops.length ? "hop" : "call";
    const places = new Map(this.all.map((stop, i) => [stop, i]));
    for (const branch of tree.order) {
      const at = places.get(branch) ?? this.#around.get(branch.parent);
      if (at !== undefined) this.#around.set(branch, at);
    }
    for (const branch of tree.order.toReversed()) {
      if (!branch.parent) continue;
      const [below, beside] = [this.inside.get(branch), this.inside.get(branch.parent)];
      const known = [places.get(branch), below?.first, below?.last, beside?.first, beside?.last];
      const found = known.filter((at) => at !== undefined);
      if (found.length) {
        this.inside.set(branch.parent, { first: Math.min(...found), last: Math.max(...found) });
      }
    }
  }

  /** The nearest stop at or above a span. */
  around(branch: Branch | undefined): number | undefined {
    return this.#around.get(branch);
  }

  /** That stop, or the last one inside it that began before the span. */
  lastBegun(branch: Branch | undefined): number | undefined {
    const at = this.around(branch);
    if (at === undefined) return undefined;
    const stop = this.all[at]!;
    for (let inner = this.inside.get(stop)?.last ?? at; inner > at; inner--) {
      const other = this.all[inner]!;
      if (other.row.started < branch!.row.started && [...lineage(other)].includes(stop))
        return inner;
    }
    return at;
  }
}

const known = new WeakMap<Tree, Stops>();

export function stopsOf(tree: Tree): Stops {
  if (!known.has(tree)) known.set(tree, new Stops(tree));
  return known.get(tree)!;
}
