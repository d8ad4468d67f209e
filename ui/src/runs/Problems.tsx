/** Failures and signals of many runs, grouped by their cause. */

import { useRef } from "preact/hooks";
import { useTitle } from "../common/hooks";
import { StatusIcon } from "../common/Icon";
import { Empty, Phrase } from "../common/states";
import { useKept, useKeptScroll } from "../common/useKept";
import type { Problem, ProblemPage } from "../data/types";
import { useIndexed } from "../data/useIndexed";
import { count, moment, percent, plural, shortId } from "../format";
import { runHref, runsHref } from "../route";
import { Filter, usePageFilter } from "./filters";
import { QueryBox } from "./QueryBox";
import { Gaps, Nothing, Searching } from "./states";

const PAGE = 50;

function Trend({ counts }: { counts: number[] }) {
  const most = Math.max(1, ...counts);
  const label = `Runs in equal steps of time: ${counts.join(", ")}`;
  return (
    <span class="trend" role="img" aria-label={label} title={label}>
      {counts.map((n) => (
        <span class={n ? "some" : undefined} style={{ height: `${(n / most) * 100}%` }} />
      ))}
    </span>
  );
}

function Cause({ problem, runs }: { problem: Problem; runs: number }) {
  const href = runsHref(problem.query);
  return (
    <article class="problem">
      <StatusIcon
        status={
          problem.kind === "error"
            ? "failed"
            : problem.kind === "tool_error"
              ? "guessed"
              : "warning"
        }
      />
      <div class="cause">
        <a class="title" href={href}>
          <Phrase text={problem.title} />
        </a>
        {problem.examples.map(({ run, span, message }) => (
          <a class="example" href={runHref(run, { span })} title={message}>
            <code>{shortId(run)}</code> <Phrase text={message} />
          </a>
        ))}
      </div>
      <a class="figure size" href={href}>
        <b>{plural(problem.count, "run")}</b>
        <span class="muted">{percent(problem.count / runs)}</span>
      </a>
      <Trend counts={problem.trend} />
      <dl class="facts">
        <dt>First</dt>
        <dd title={problem.first}>{moment(problem.first)}</dd>
        <dt>Last</dt>
        <dd title={problem.last}>{moment(problem.last)}</dd>
      </dl>
    </article>
  );
}

export function Problems() {
  useTitle("Problems");
  const { filter, typing, filtered } = usePageFilter();
  const [limit, setLimit] = useKept("limit", PAGE);
  const answer = useIndexed<ProblemPage>("problems", filter, { limit: `${limit}` }, 2000);
  const { data, error } = typing ? { data: undefined, error: undefined } : answer;
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll(scroller, !!data);
  return (
    <>
      <div class="toolbar page-bar">
        <h1>Problems</h1>
        <QueryBox />
        <Filter name="status" label="Status" />
        <Filter name="since" label="Started" />
        <span class="spacer" />
        <span class="muted tally" role="status">
          {data &&
            `${data.more ? "The largest " : ""}${plural(data.problems.length, "problem")} in ${plural(data.runs, "run")}`}
        </span>
      </div>
      <Gaps indexing={data?.indexing} damaged={data?.damaged} />
      <div class="page" ref={scroller}>
        {!data ? (
          <Searching error={error} filtered={filtered} />
        ) : data.problems.length ? (
          data.problems.map((one) => <Cause key={one.id} problem={one} runs={data.runs} />)
        ) : data.runs && !data.indexing ? (
          <Empty title="No failure or signal was seen">
            <p>Whether the answers were right is not checked here. Scores and evals tell that.</p>
          </Empty>
        ) : (
          <Nothing filtered={filtered} indexing={data.indexing} />
        )}
        {data?.more && data.problems.length === limit && (
          <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
            Show {count(PAGE)} more
          </button>
        )}
        {!!data?.problems.length && data.start && data.end && (
          <p class="muted footnote">
            Each trend goes from {moment(data.start)} to {moment(data.end)}, on its own scale. A run
            may have several problems.
          </p>
        )}
      </div>
    </>
  );
}
