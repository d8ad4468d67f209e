/** Which rows the filter keeps. */

import { type Branch, isCause, isHandled } from "../data/tree";
import type { Row } from "../data/types";
import { cost, duration } from "../format";
import { fold } from "./words";

/** Of a span, or of a text that was emitted outside every span. */
export type Matcher = (item: Branch | string) => boolean;

function shownText(branch: Branch): string {
  const { kind, name, marks = [], preview, error, texts = [] } = branch.row;
  const line = (isCause(branch) && error) || preview;
  return fold([kind, name, ...marks, line, ...texts.map(([, text]) => text)].join(" "));
}

/** Not the tokens, which a narrow row leaves out, and which any number would find by chance. */
const figures = ({ started, ended, cost_usd }: Row) => [
  duration(ended && Math.max(0, ended - started)),
  cost(cost_usd),
];

/** `found` are the spans that the server has found. The rows at hand are searched at once. */
export function matcher(terms: readonly string[], only: string, found: Set<string>) {
  if (!terms.length && !only) return null;
  const numeric = terms.some((term) => /^[<$]*\d/.test(term));
  const judge = (branch: Branch) => {
    const { row } = branch;
    const isOff = row.status !== "ok" && row.status !== "running" && !isHandled(row);
    const troubled = isOff || row.guessed;
    if (only && (only === "problems" ? !troubled : row.kind !== only)) return false;
    if (!terms.length || found.has(row.id)) return true;
    const [text, whole] = [shownText(branch), [row.status, ...(numeric ? figures(row) : [])]];
    return terms.every((term) => text.includes(term) || whole.includes(term));
  };
  const judged = new WeakMap<Row, boolean>();
  const matches: Matcher = (item) => {
    if (typeof item === "string") return !only && terms.every((term) => fold(item).includes(term));
    if (!judged.has(item.row)) judged.set(item.row, judge(item));
    return judged.get(item.row)!;
  };
  return matches;
}
