import { useRef } from "preact/hooks";
import { Command } from "../common/controls";
import { useTitle } from "../common/hooks";
import { Empty, Pending } from "../common/states";
import { useKept, useKeptScroll } from "../common/useKept";
import { RUN_LIST, useChanges } from "../data/live";
import type { Evaluation } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { count, moment, plural } from "../format";
import { evalHref } from "../route";
import { VerdictBadge, verdictsIn } from "./verdicts";

const PAGE = 50;

export function EvalList() {
  useTitle("Evals");
  const [limit, setLimit] = useKept("limit", PAGE);
  const changes = useChanges([RUN_LIST]);
  const { data, error } = useAnswer<Evaluation[]>(`evals?limit=${limit}`, changes, 2000);
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll(scroller, !!data);
  return (
    <>
      <div class="toolbar page-bar">
        <h1>Evals</h1>
      </div>
      <div class="page" ref={scroller}>
        {!data && <Pending error={error} />}
        {data?.length === 0 && (
          <Empty title="No evals yet">
            <p>
              An eval runs some kept runs again with today's code, and says which got better or
              worse. Start one in a terminal, and its result appears here.
            </p>
            <Command text="unspool keep last --suite refunds" />
            <Command text="unspool eval refunds" />
          </Empty>
        )}
        {data?.map(({ id, suite, totals, models, stopped, started }) => (
          <a key={id} class="eval-line" href={evalHref(id)}>
            <b>{suite}</b>
            <span class="muted">{[plural(totals.cases, "case"), ...models].join(" · ")}</span>
            {verdictsIn(totals).map((verdict) => (
              <VerdictBadge verdict={verdict} n={totals[verdict]} />
            ))}
            {stopped && <span class="mark">stopped early</span>}
            <span class="spacer" />
            <time class="muted" dateTime={started}>
              {moment(started)}
            </time>
          </a>
        ))}
        {data?.length === limit && (
          <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
            Show {count(PAGE)} more
          </button>
        )}
      </div>
    </>
  );
}
