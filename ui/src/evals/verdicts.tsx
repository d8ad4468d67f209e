import { Icon } from "../common/Icon";
import type { CaseResult, EvalTotals, RunSummary } from "../data/types";
import { count } from "../format";

export type Verdict = CaseResult["result"];

/** The most urgent first, each with the status whose colour it takes, and its icon. */
const LOOKS: Record<Verdict, [status: string, icon: string]> = {
  worse: ["failed", "down"],
  error: ["warning", "warning"],
  better: ["ok", "up"],
  changed: ["paused", "edit"],
  same: ["", "minus"],
};
export const VERDICTS = Object.keys(LOOKS) as Verdict[];

/** An eval's result is stored as a run with no spans, whose status and cost are not the eval's. */
export const holdsEval = ({ meta, status }: RunSummary) =>
  meta.eval_summary === "true" && status !== "running";

export const verdictsIn = (totals: EvalTotals) => VERDICTS.filter((verdict) => totals[verdict]);

export const lookOf = (verdict: Verdict | undefined) => LOOKS[verdict ?? "same"][0];

export function VerdictBadge({ verdict, n }: { verdict: Verdict; n?: number }) {
  const [status, icon] = LOOKS[verdict];
  return (
    <span class={`status badge ${status}`}>
      <Icon name={icon} />
      {n !== undefined && `${count(n)} `}
      {verdict === "error" && n && n > 1 ? "errors" : verdict}
    </span>
  );
}
