/** The rows of a run, arranged as a tree. Nothing here recurses: nesting has no limit. */

import type { Row } from "./types";

export interface Branch {
  row: Row;
  parent: Branch | null;
  children: Branch[];
  depth: number;
  /** Its place in `order`. */
  index: number;
  /** Its row number in `unspool show`. An `unnumbered` row has that of the next. */
  number: number;
}

export class Tree {
  readonly byId = new Map<string, Branch>();
  readonly roots: Branch[] = [];
  /** Every span, depth first. */
  readonly order: Branch[] = [];
  private readonly numbered: Branch[] = [];
  /** Agents, numbered in order of appearance. */
  readonly agents = new Map<string, number>();

  constructor(rows: Iterable<Row>) {
    const branches = [...rows]
      .sort((a, b) => a.started - b.started)
      .map((row): Branch => ({ row, parent: null, children: [], depth: 0, index: 0, number: 0 }));
    for (const branch of branches) this.byId.set(branch.row.id, branch);
    for (const branch of branches) {
      const { parent, agent } = branch.row;
      branch.parent = (parent && this.byId.get(parent)) || null;
      (branch.parent?.children ?? this.roots).push(branch);
      if (agent && !this.agents.has(agent)) this.agents.set(agent, this.agents.size);
    }
    const stack = this.roots.toReversed();
    for (let branch; (branch = stack.pop());) {
      branch.depth = branch.parent ? branch.parent.depth + 1 : 0;
      branch.index = this.order.push(branch) - 1;
      branch.number = branch.row.unnumbered ? this.numbered.length + 1 : this.numbered.push(branch);
      for (let i = branch.children.length; i--;) stack.push(branch.children[i]!);
    }
  }

  /** A span by its id or row number, as in a link. */
  find(reference: string | null | undefined): Branch | undefined {
    return reference
      ? (this.byId.get(reference) ?? this.numbered[Number(reference) - 1])
      : undefined;
  }

  /** The classes that give an agent its hue, and past four hues a pattern. */
  hue(agent: string | undefined): string {
    const index = agent === undefined ? undefined : this.agents.get(agent);
    return index === undefined ? "" : `hue-${index % 4}${index % 8 >= 4 ? " striped" : ""}`;
  }
}

/** A span and those above it, nearest first. */
export function* lineage(branch: Branch | null | undefined): Generator<Branch> {
  for (let at = branch; at; at = at.parent) yield at;
}

/** Whether trouble began in this span, rather than passing through it, or it was the last at work. */
export function isCause({ row: { id, status, origin }, children }: Branch): boolean {
  if (status === "interrupted") return !children.some(({ row }) => row.status === "interrupted");
  return (status === "failed" || status === "warning") && origin === id;
}

/** A command that failed and troubled nothing, as `grep` does when it finds no match. */
export const isHandled = ({ status, origin }: Row) => status === "failed" && !origin;
