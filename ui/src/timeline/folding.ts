/** Folding, and moving through the lines with the arrow keys. */

import { useLayoutEffect, useState } from "preact/hooks";
import { type Branch, lineage } from "../data/tree";
import type { Line } from "./lines";

export type Select = (id: string | null, replace?: boolean) => void;

export function toggled<T>(set: ReadonlySet<T>, item: T): Set<T> {
  const next = new Set(set);
  if (!next.delete(item)) next.add(item);
  return next;
}

const NONE: ReadonlySet<string> = new Set();

/**
 * The ids of folded spans. Each `filter` begins with none, so that it hides no hit, and the folds
 * from before come back without it. Selecting a hidden span unfolds the way to it.
 */
export function useFolding(selected: Branch | undefined, filter = "") {
  const [plain, setPlain] = useState(NONE);
  const [filtered, setFiltered] = useState({ filter, ids: NONE });
  const folded = !filter ? plain : filtered.filter === filter ? filtered.ids : NONE;
  const setFolded = (ids: ReadonlySet<string>) =>
    filter ? setFiltered({ filter, ids }) : setPlain(ids);
  useLayoutEffect(() => {
    const next = new Set(folded);
    for (const { row } of lineage(selected?.parent)) next.delete(row.id);
    if (next.size !== folded.size) setFolded(next);
  }, [selected?.row.id, filter]);
  return { folded, setFolded, toggle: (id: string) => setFolded(toggled(folded, id)) };
}

export function arrowKeys(
  lines: Line[],
  selected: Branch | undefined,
  { folded, toggle }: ReturnType<typeof useFolding>,
  select: Select,
): Record<string, () => void> {
  const move = (by: number) => () => {
    const spans = lines.flatMap((line) => (line.text === undefined ? line.branch : []));
    const to = Math.min(spans.length - 1, Math.max(0, spans.indexOf(selected!) + by));
    if (spans[to]) select(spans[to].row.id, true);
  };
  const parent = [...lineage(selected?.parent)].find(({ row }) => !row.plumbing);
  const foldable = selected && (selected.children.length > 0 || !!selected.row.texts);
  const isFolded = selected && folded.has(selected.row.id);
  return {
    ArrowDown: move(1),
    ArrowUp: move(-1),
    PageDown: move(20),
    PageUp: move(-20),
    Home: move(-Infinity),
    End: move(Infinity),
    ArrowLeft: () => {
      if (foldable && !isFolded) toggle(selected.row.id);
      else if (parent) select(parent.row.id, true);
    },
    ArrowRight: () => (isFolded ? toggle(selected.row.id) : move(1)()),
  };
}
