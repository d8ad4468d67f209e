/** The input of each model call, in its parts, over the run. */

import { useState } from "preact/hooks";
import { Empty, Pending } from "../common/states";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { ContextWindow, Growth } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { totalText } from "../detail/ContextWindow";
import { count, plural } from "../format";
import type { Select } from "../timeline/folding";

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: Select;
}

export function GrowthView({ run, selected, select }: Props) {
  const { data, error } = useAnswer<Growth>(`${runPath(run.head.id)}/context`, run.cursor, 1000);
  const [pointed, setPointed] = useState<ContextWindow | null>(null);
  if (!data) return <Pending error={error} />;
  const { windows, calls } = data;
  if (!windows.length) return <Empty title="No request, nor its size, was recorded" />;

  const largest = windows.reduce((most, one) => (one.tokens > most.tokens ? one : most));
  const read = pointed ?? windows.find(({ span }) => span === selected?.row.id) ?? largest;
  const titles = new Map(
    [largest, ...windows].flatMap(({ shares }) => shares.map((s) => [s.part, s.title])),
  );
  const height = (tokens: number) => ({ height: `${(tokens / largest.tokens) * 100}%` });
  const said = (one: ContextWindow) => {
    const branch = run.tree.byId.get(one.span);
    const agent = branch?.row.agent ? ` of ${branch.row.agent}` : "";
    const cached = one.cached ? `, ${count(one.cached)} cached` : "";
    return `Row ${branch?.number}${agent}: ${totalText(one)}${cached}`;
  };
  return (
    <section class="growth" aria-label="Input of each model call">
      <div class="keys">
        <b>{said(read)}</b>
        {[...titles].map(([part, title]) => {
          const tokens = read.shares.find((share) => share.part === part)?.tokens;
          return (
            <span class={`swatch part-${part}`}>
              {title} {tokens && <span class="muted">~{count(tokens)}</span>}
            </span>
          );
        })}
        {windows.some(({ cached }) => cached) && <span class="swatch cache">cached</span>}
      </div>
      <div class="plot" onPointerLeave={() => setPointed(null)}>
        <span class="ceiling">{totalText(largest)}</span>
        {windows.map((one) => (
          <button
            key={one.span}
            aria-label={said(one)}
            aria-pressed={one.span === selected?.row.id}
            onPointerEnter={() => setPointed(one)}
            onClick={() => select(one.span)}
          >
            {one.shares.map((share) => (
              <span class={`part-${share.part}`} style={height(share.tokens)} />
            ))}
            {!!one.cached && <span class="cache" style={height(one.cached)} />}
          </button>
        ))}
      </div>
      <p class="dates">
        {windows.length < calls && `${count(windows.length)} of `}
        {plural(calls, "model call")}, in order. A figure with ~ is an estimate.
      </p>
    </section>
  );
}
