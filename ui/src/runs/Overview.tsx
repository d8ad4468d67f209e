/** Cost, time and errors of the runs of a query: by day, model and tool, and by what one chooses. */

import { useRef } from "preact/hooks";
import { Select } from "../common/controls";
import { useTitle } from "../common/hooks";
import { Pending } from "../common/states";
import { useKeptScroll } from "../common/useKept";
import type { StatsPage, StoreFacts } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { useIndexed } from "../data/useIndexed";
import { atLeast, costScale, count, duration, plural } from "../format";
import { route, runsHref, setParams } from "../route";
import { isLabel, labelName } from "./columns";
import { DayChart } from "./DayChart";
import { Filter, usePageFilter } from "./filters";
import { QueryBox } from "./QueryBox";
import {
  COST,
  counted,
  ERRORS,
  figureHref,
  LATENCY,
  type Measure,
  Ranking,
  TOKENS,
} from "./Ranking";
import { Gaps, Nothing, Searching } from "./states";

const REST_MS = 2000;
const [CALLS, RUNS] = [counted("Calls"), counted("Runs")];

function Totals({ stats: { total, runs } }: { stats: StatsPage }) {
  const tokens = (n: number | null) => atLeast(n, total.calls_without_usage) + count(n);
  const sums: [string, string, Measure?][] = [
    ["Runs", count(runs)],
    ["Failed runs", ERRORS.text(total), ERRORS],
    ["Duration, p50 and p95", LATENCY.text(total), LATENCY],
    ["Model calls", count(total.model_calls)],
    ["Tool calls", count(total.tool_calls)],
    ["Tokens in", tokens(total.input_tokens), TOKENS],
    ["Tokens out", tokens(total.output_tokens), TOKENS],
    ["Cost", COST.text(total), COST],
  ];
  return (
    <dl class="stats">
      {sums.map(([name, text, measure]) => (
        <div>
          <dt>{name}</dt>
          <dd>
            <a href={figureHref(total, measure)}>{text}</a>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Charts({ stats: { rows } }: { stats: StatsPage }) {
  if (!rows.length) return null;
  return (
    <div class="charts">
      <DayChart
        title="Cost"
        rows={rows}
        scale={costScale}
        series={[["cost", "main", (row) => row.cost_usd]]}
        measure={COST}
        lacking={(row) => row.calls_without_price}
      />
      <DayChart
        title="Duration"
        rows={rows}
        scale={duration}
        series={[
          ["p95", "faint", (row) => row.latency.p95_s],
          ["p50", "main", (row) => row.latency.p50_s],
        ]}
        measure={LATENCY}
      />
      <DayChart
        title="Runs"
        rows={rows}
        scale={count}
        series={[
          ["all", "faint", (row) => row.count],
          ["failed", "failed", (row) => row.errors],
        ]}
      />
    </div>
  );
}

const groupingName = (by: string) => (isLabel(by) ? labelName(by) : by);

function Grouped({ by, filter }: { by: string; filter: Parameters<typeof useIndexed>[1] }) {
  const { data, error } = useIndexed<StatsPage>("stats", { ...filter, by }, {}, REST_MS);
  if (!data) return <Pending error={error} />;
  const measures = [by === "agent" ? CALLS : RUNS, LATENCY, ERRORS, COST, TOKENS];
  return (
    <Ranking title={`By ${groupingName(by)}`} rows={data.rows} measures={measures} first={COST} />
  );
}

function GroupingChoice({ by }: { by: string }) {
  const labels = useAnswer<StoreFacts>("store").data?.keys ?? [];
  const keys = [...new Set(["", "agent", "group", ...labels, by])];
  const text = (key: string) =>
    `By ${key.startsWith("score.") ? "score " : ""}${groupingName(key)}`;
  const options = keys.map((key) => [key, key ? text(key) : "Group by…"] as const);
  return (
    <Select
      label="Group by"
      value={by}
      options={options}
      onChange={(to) => setParams({ by: to })}
    />
  );
}

export function Overview() {
  useTitle("Overview");
  const { filter, typing, filtered } = usePageFilter();
  const by = route.value.params.by ?? "";
  const days = useIndexed<StatsPage>("stats", { ...filter, by: "day" }, {}, REST_MS);
  const calls = useIndexed<StatsPage>("stats", filter, {}, REST_MS);
  const stats = typing || !calls.data ? undefined : days.data;
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll(scroller, !!stats);
  const of = (kind: string) => calls.data?.rows.filter((row) => row.by === kind) ?? [];
  return (
    <>
      <div class="toolbar page-bar">
        <h1>Overview</h1>
        <QueryBox />
        <Filter name="status" label="Status" />
        <Filter name="since" label="Started" />
        <GroupingChoice by={by} />
      </div>
      <Gaps indexing={stats?.indexing} damaged={stats?.damaged} />
      {!stats ? (
        <Searching error={typing ? undefined : (days.error ?? calls.error)} filtered={filtered} />
      ) : !stats.runs && !stats.replays ? (
        <Nothing filtered={filtered} indexing={stats.indexing} />
      ) : (
        <div class="page report wide" ref={scroller}>
          <Totals stats={stats} />
          <Charts stats={stats} />
          {by && <Grouped key={by} by={by} filter={filter} />}
          <Ranking
            title="Models"
            rows={of("model")}
            measures={[CALLS, LATENCY, ERRORS, COST, TOKENS]}
            first={COST}
          />
          <Ranking
            title="Tools"
            rows={of("tool")}
            measures={[CALLS, LATENCY, ERRORS]}
            first={ERRORS}
          />
          {stats.replays > 0 && (
            <p class="muted">
              Left out: <a href={runsHref("is:replay")}>{plural(stats.replays, "replay")}</a>,
              except for calls that went out live.
            </p>
          )}
          {stats.total.calls_without_price > 0 && (
            <p class="muted">
              Costs leave out {plural(stats.total.calls_without_price, "model call")} with no known
              price.
            </p>
          )}
        </div>
      )}
    </>
  );
}
