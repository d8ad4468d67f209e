/** Which lines the timeline shows, given the filter and what is folded. */

import { type Branch, isHandled, lineage } from "../data/tree";
import type { LiveRun } from "../data/useRun";

/** A span, or a text that was emitted inside `branch` (null: outside every span). */
export type Line =
  | { branch: Branch; text?: undefined }
  | { branch: Branch | null; text: string; time: number; key: string };

export type Matcher = (branch: Branch) => boolean;

export function matcher(words: string, only: string, found: Set<string>): Matcher | null {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  if (!wanted.length && !only) return null;
  return ({ row }) => {
    const troubled = row.status !== "ok" && row.status !== "running" && !isHandled(row);
    if (only && (only === "problems" ? !troubled : row.kind !== only)) return false;
    if (!wanted.length || found.has(row.id)) return true;
    const text = [row.kind, row.name, row.status, row.preview, row.error, row.texts, row.marks];
    const haystack = text.join(" ").toLowerCase();
    return wanted.every((word) => haystack.includes(word));
  };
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
): Line[] {
  const kept = matches && withAncestors(run.tree.order, matches);
  const stack: Line[] = [];
  const push = (branch: Branch | null, children: Branch[], texts: [number, string][] = []) => {
    const lines: Line[] = children.map((child) => ({ branch: child }));
    if (texts.length && (!matches || (branch && matches(branch)))) {
      texts.forEach(([time, text], i) =>
        lines.push({ branch, time, text, key: `${branch?.row.id}/${i}` }),
      );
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
