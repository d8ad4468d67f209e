/** Cost, latency and errors of all runs, by day, model and tool. */

import { useTitle } from "../common/hooks";
import { Empty, Pending } from "../common/states";
import { RUN_LIST, useChanges } from "../data/live";
import { query } from "../data/source";
import type { Stats, StatsRow } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { Paged } from "../detail/Section";
import { cost, costScale, count, duration, percent, plural } from "../format";
import { DayChart } from "./DayChart";
import { chosen, Filter } from "./filters";
import { NoRuns } from "./RunList";

const spent = ({ cost_usd, calls_without_price }: StatsRow) =>
  (cost_usd !== null && calls_without_price ? "≥ " : "") + cost(cost_usd);

interface Column {
  title: string;
  value: (row: StatsRow) => number | null;
  text: (row: StatsRow) => string;
  look?: string;
}

const CALLS: Column = {
  title: "Calls",
  value: (row) => row.count,
  text: (row) => count(row.count),
};
const COST: Column = { title: "Cost", value: (row) => row.cost_usd, text: spent };
const LATENCY: Column = {
  title: "Latency, p50 and p95",
  value: ({ latency }) => latency.p95_s,
  text: ({ latency }) => `${duration(latency.p50_s)} · ${duration(latency.p95_s)}`,
};
const ERRORS: Column = {
  title: "Errors",
  value: (row) => row.errors,
  text: (row) => (row.errors ? `${count(row.errors)} (${percent(row.error_rate)})` : "0"),
  look: "failed",
};

function Ranking({ title, rows, columns }: { title: string; rows: StatsRow[]; columns: Column[] }) {
  if (!rows.length) return null;
  const largest = columns.map(({ value }) =>
    rows.reduce((most, row) => Math.max(most, value(row) ?? 0), 0),
  );
  return (
    <section aria-label={title}>
      <div class="ranking heading">
        <h2>{title}</h2>
        {columns.map((column) => (
          <span>{column.title}</span>
        ))}
      </div>
      <Paged items={rows} page={12}>
        {(row) => (
          <div class="ranking">
            <span class="name" title={row.key}>
              {row.key}
            </span>
            {columns.map(({ title, value, text, look = "" }, i) => (
              <span class="measure">
                <span
                  class={`length ${look}`}
                  style={{ width: `${((value(row) ?? 0) / (largest[i] || 1)) * 50}%` }}
                />
                <span class="unseen">{title}</span>
                {text(row)}
              </span>
            ))}
          </div>
        )}
      </Paged>
    </section>
  );
}

function Figures({ days, calls }: { days: Stats; calls: Stats }) {
  const { total } = days;
  const sums = {
    Runs: count(days.runs),
    "Failed runs": ERRORS.text(total),
    "Duration, p50 and p95": LATENCY.text(total),
    "Model calls": count(total.model_calls),
    "Tool calls": count(total.tool_calls),
    "Tokens in": count(total.input_tokens),
    "Tokens out": count(total.output_tokens),
    Cost: spent(total),
  };
  const of = (kind: string) => calls.rows.filter(({ by }) => by === kind);
  const tokens: Column = {
    title: "Tokens in and out",
    value: (row) => row.input_tokens,
    text: (row) => `${count(row.input_tokens)} → ${count(row.output_tokens)}`,
  };
  return (
    <div class="page report wide" tabIndex={0} role="group" aria-label="Figures">
      <dl class="stats">
        {Object.entries(sums).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="charts">
        <DayChart
          title="Cost"
          rows={days.rows}
          scale={costScale}
          series={[["cost", "main", (row) => row.cost_usd]]}
        />
        <DayChart
          title="Duration"
          rows={days.rows}
          scale={duration}
          series={[
            ["p95", "faint", (row) => row.latency.p95_s],
            ["p50", "main", (row) => row.latency.p50_s],
          ]}
        />
        <DayChart
          title="Runs"
          rows={days.rows}
          scale={count}
          series={[
            ["all", "faint", (row) => row.count],
            ["failed", "failed", (row) => row.errors],
          ]}
        />
      </div>
      <Ranking title="Models" rows={of("model")} columns={[CALLS, LATENCY, ERRORS, COST, tokens]} />
      <Ranking title="Tools" rows={of("tool")} columns={[CALLS, LATENCY, ERRORS]} />
      {days.replays > 0 && (
        <p class="muted">
          Left out: {plural(days.replays, "replay")}, except for calls that went out live.
        </p>
      )}
      {total.calls_without_price > 0 && (
        <p class="muted">
          Costs leave out {plural(total.calls_without_price, "model call")} with no known price.
        </p>
      )}
    </div>
  );
}

export function Overview() {
  useTitle("Overview");
  const since = chosen("since");
  const changes = useChanges([RUN_LIST]);
  const days = useAnswer<Stats>(`stats${query({ by: "day", since })}`, changes, 2000);
  const calls = useAnswer<Stats>(`stats${query({ since })}`, changes, 2000);
  return (
    <>
      <div class="toolbar page-bar">
        <h1>Overview</h1>
        <Filter name="since" label="Started" />
      </div>
      {!days.data || !calls.data ? (
        <Pending error={days.error ?? calls.error} />
      ) : days.data.runs || days.data.replays ? (
        <Figures days={days.data} calls={calls.data} />
      ) : since ? (
        <Empty title="No run in that time">
          <a href="#/overview">Show all time</a>
        </Empty>
      ) : (
        <NoRuns />
      )}
    </>
  );
}
