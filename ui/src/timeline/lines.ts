/** Which lines the timeline shows, given the filter and what is folded. */

import { type Branch, lineage } from "../data/tree";
import type { LiveRun } from "../data/useRun";
import type { Matcher } from "./matching";

/** A span, or a text that was emitted inside `branch` (null: outside every span). */
export type Line =
  | { branch: Branch; text?: undefined }
  | { branch: Branch | null; text: string; time: number; key: string };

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
): Line[] {
  const kept = matches && withAncestors(run.tree.order, matches);
  const stack: Line[] = [];
  const push = (branch: Branch | null, children: Branch[], texts: [number, string][] = []) => {
    const lines: Line[] = children.map((child) => ({ branch: child }));
    if (texts.length) {
      texts.forEach(([time, text], i) => {
        if (matches && !matches(branch ?? text)) return;
        lines.push({ branch, time, text, key: `${branch?.row.id}/${i}` });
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
      if (filled && !folded.has(row.id)) push(line.branch, children, row.texts);
    }
  }
  return lines;
}
