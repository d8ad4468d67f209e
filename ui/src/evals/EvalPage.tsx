/** The result of one eval, with its most urgent cases first. */

import { useLayoutEffect, useRef } from "preact/hooks";
import { useTitle } from "../common/hooks";
import { Banner, Loading, Phrase, Problem } from "../common/states";
import { useKept, useKeptScroll } from "../common/useKept";
import { query } from "../data/source";
import type { Evaluation } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { cost, count, duration, moment } from "../format";
import { evalHref, go, hrefWith, route } from "../route";
import { Case } from "./Case";
import { lookOf, VerdictBadge, VERDICTS, verdictsIn } from "./verdicts";

const PAGE = 100;
const MOST_OPENED = 10;

function Result({ of }: { of: Evaluation }) {
  const { totals, repeat } = of;
  const only = VERDICTS.find((verdict) => verdict === route.value.params.result);
  const cases = (only ? [only] : VERDICTS).flatMap((v) => of.cases.filter((c) => c.result === v));
  const [limit, setLimit] = useKept("limit", PAGE);
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll(scroller, true);
  const change = (name: keyof typeof totals.before, text: typeof cost) =>
    (totals.before[name] ?? totals.after[name]) === null
      ? "unknown"
      : `${text(totals.before[name])} → ${text(totals.after[name])}`;
  const figures = {
    "Cost of the cases": change("cost_usd", cost),
    Tokens: change("tokens", count),
    "Time in calls": change("time_s", duration),
    "Live calls": count(totals.live_calls),
    Spent: totals.spent_usd === null ? "unknown" : cost(totals.spent_usd),
  };
  return (
    <>
      <div class="toolbar page-bar">
        <h1 title={of.suite}>{of.suite}</h1>
        <span class="muted">
          {[moment(of.started), ...of.models, ...(repeat > 1 ? [`${repeat} tries each`] : [])].join(
            " · ",
          )}
        </span>
        <span class="spacer" />
        <a href={`#/${query({ q: `eval=${of.id}` })}`}>Its runs</a>
      </div>
      {of.stopped && (
        <Banner>
          Stopped early: <Phrase text={of.stopped} />
        </Banner>
      )}
      <div class="page report wide" ref={scroller}>
        <p class={`verdict-box ${lookOf(verdictsIn(totals)[0])}`}>
          <span>
            <Phrase text={of.summary} />
          </span>
        </p>
        <dl class="stats">
          {Object.entries(figures).map(([name, text]) => (
            <div>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </div>
          ))}
        </dl>
        {totals.left_out.length > 0 && (
          <p class="muted">
            Cost, tokens and time leave out the cases that ended early: {totals.left_out.join(", ")}
          </p>
        )}
        <section aria-label="Cases">
          <nav class="verdicts" aria-label="Verdicts">
            <a href={hrefWith({ result: null })} aria-current={!only}>
              All {count(of.cases.length)}
            </a>
            {verdictsIn(totals).map((verdict) => (
              <a href={hrefWith({ result: verdict })} aria-current={verdict === only}>
                <VerdictBadge verdict={verdict} n={totals[verdict]} />
              </a>
            ))}
          </nav>
          {cases.slice(0, limit).map((one, i) => (
            <Case key={one.name} of={one} opened={i < MOST_OPENED && one.result !== "same"} />
          ))}
          {cases.length > limit && (
            <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
              Show {count(Math.min(PAGE, cases.length - limit))} more
            </button>
          )}
        </section>
      </div>
    </>
  );
}

export function EvalPage({ reference }: { reference: string }) {
  const { data, error } = useAnswer<Evaluation>(`evals/${encodeURIComponent(reference)}`);
  useTitle(data && `Eval of ${data.suite}`);
  const alias = data && data.id !== reference;
  useLayoutEffect(() => void (alias && go(evalHref(data.id, route.value.params), true)), [alias]);
  if (data && !alias) return <Result of={data} />;
  if (!error) return <Loading />;
  return (
    <Problem error={error}>
      <a href="#/evals">See all evals</a>
    </Problem>
  );
}
