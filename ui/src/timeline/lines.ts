/** Which lines the timeline shows, given the filter and what is folded. */

import { type Branch, lineage } from "../data/tree";
import type { LiveRun } from "../data/useRun";
import type { Matcher } from "./matching";

/** A span, or a text that was emitted inside `branch` (null: outside every span). */
export type Line = { depth: number } & (
  | { branch: Branch; text?: undefined }
  | { branch: Branch | null; text: string; time: number; key: string }
);

/** What lies in hidden plumbing takes its place. */
function lifted(branches: Branch[], isHidden: (branch: Branch) => boolean): Branch[] {
  const [found, waiting] = [[] as Branch[], branches.toReversed()];
  for (let branch; (branch = waiting.pop());) {
    if (!isHidden(branch)) found.push(branch);
    else for (let i = branch.children.length; i--;) waiting.push(branch.children[i]!);
  }
  return found;
}

/** The matching spans and those above them. */
function withAncestors(order: Branch[], matches: Matcher): Set<Branch> {
  const kept = new Set<Branch>();
  for (const branch of order.filter(matches)) {
    for (const above of lineage(branch)) {
      if (kept.has(above)) break;
      kept.add(above);
    }
  }
  return kept;
}

const timeOf = (line: Line) => (line.text === undefined ? line.branch.row.started : line.time);

export function visibleLines(
  run: LiveRun,
  roots: Branch[] | undefined,
  folded: ReadonlySet<string>,
  matches: Matcher | null,
  /** Says which plumbing to show all the same. */
  isWanted: (branch: Branch) => boolean,
): Line[] {
  const kept = matches && withAncestors(run.tree.order, matches);
  const stack: Line[] = [];
  const isHidden = (branch: Branch) =>
    !!branch.row.plumbing && !isWanted(branch) && !matches?.(branch);
  const push = (above: Line | null, children: Branch[], texts: [number, string][] = []) => {
    const [branch, depth] = above ? [above.branch, above.depth + 1] : [null, 0];
    const lines: Line[] = lifted(children, isHidden).map((child) => ({ branch: child, depth }));
    if (texts.length) {
      texts.forEach(([time, text], i) => {
        if (matches && !matches(branch ?? text)) return;
        lines.push({ branch, depth, time, text, key: `${branch?.row.id}/${i}` });
      });
      lines.sort((a, b) => timeOf(a) - timeOf(b));
    }
    for (let i = lines.length; i--;) stack.push(lines[i]!);
  };

  push(null, roots ?? run.tree.roots, roots ? [] : run.head.texts);
  const lines: Line[] = [];
  for (let line; (line = stack.pop());) {
    if (line.text !== undefined) {
      lines.push(line);
    } else if (!kept || kept.has(line.branch)) {
      lines.push(line);
      const { row, children } = line.branch;
      const filled = children.length || row.texts;
      if (filled && !folded.has(row.id)) push(line, children, row.texts);
    }
  }
  return lines;
}
