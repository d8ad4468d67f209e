import { useRef, useState } from "preact/hooks";
import { Command, SearchBox } from "../common/controls";
import { useTicks, useTitle } from "../common/hooks";
import { Icon, StatusIcon } from "../common/Icon";
import { Banner, Empty, Pending, Phrase } from "../common/states";
import { useKeys } from "../common/useKeys";
import { RUN_LIST, useChanges } from "../data/live";
import { query } from "../data/source";
import type { Hit, ListedRun } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { cost, count, duration, moment, plural, replayWord, seconds, shortId } from "../format";
import { go, groupHref, route, runHref, setParams } from "../route";
import { chosen, Filter } from "./filters";

const PAGE = 100;

export interface Listing {
  runs: ListedRun[];
  problems: string[];
}

export function NoRuns() {
  return (
    <Empty title="No runs yet">
      <p>Start your program like this, and it appears here while it runs.</p>
      <Command text="unspool run agent.py" />
    </Empty>
  );
}

function Elapsed({ run }: { run: ListedRun }) {
  const running = run.status === "running";
  useTicks(running);
  return (
    <>
      {duration(running ? Math.max(0, Date.now() / 1000 - seconds(run.started)) : run.duration_s)}
    </>
  );
}

function RunRow({ run, signal }: { run: ListedRun; signal: string | null | undefined }) {
  const { totals } = run;
  const trouble = run.first_error ?? signal;
  const open = (event: MouseEvent) => (event.target as Element).closest("a") || go(runHref(run.id));
  return (
    <tr onClick={open} data-status={run.status}>
      <td>
        <StatusIcon status={run.status} />
      </td>
      <td class="run-name">
        <a class="opens" href={runHref(run.id)} title={run.name}>
          {run.name}
        </a>
        {run.replay_of && (
          <span class="mark" title={`Of run ${shortId(run.replay_of)}`}>
            {replayWord(run.replay_status)}
          </span>
        )}
        {run.groups.slice(0, 2).map((group) => (
          <a class="mark group" href={groupHref(group)} title="Open this group as a chat">
            <Icon name="text" /> {group}
          </a>
        ))}
      </td>
      <td class="optional" title={run.first_input ?? undefined}>
        {run.first_input}
      </td>
      <td class="signal" title={trouble ?? undefined}>
        {trouble && <Phrase text={trouble} />}
      </td>
      <td class="muted optional">
        <code>{shortId(run.id)}</code>
      </td>
      <td class="figure muted" title={run.started}>
        {moment(run.started)}
      </td>
      <td class="figure">
        <Elapsed run={run} />
      </td>
      <td class="figure roomy">{count(totals.spans)}</td>
      <td class="figure optional">
        {totals.input_tokens === null
          ? "–"
          : `${count(totals.input_tokens)} → ${count(totals.output_tokens)}`}
      </td>
      <td class="figure">
        {totals.cost_usd !== null && totals.calls_without_price > 0 && "≥ "}
        {cost(totals.cost_usd)}
      </td>
    </tr>
  );
}

function RunTable({ runs }: { runs: ListedRun[] }) {
  // A signal takes reading the whole run, so these follow the list instead of holding it up.
  const quiet = runs.filter((run) => !run.first_error && run.status !== "running");
  const known = useRef<Record<string, string | null>>({});
  const wanted = quiet.filter(({ id }) => !(id in known.current)).slice(0, 20);
  const path = wanted.length
    ? `signals${query({ runs: wanted.map(({ id }) => id).join() })}`
    : null;
  const { data, stale } = useAnswer<Record<string, string | null>>(path);
  const [, setBatches] = useState(0);
  if (data && !stale) {
    for (const { id } of wanted) known.current[id] = data[id] ?? null;
    setBatches((n) => n + 1);
  }
  return (
    <table class="runs">
      <thead>
        <tr>
          <th class="narrow">
            <span class="unseen">Status</span>
          </th>
          <th class="w-name">Run</th>
          <th class="optional">Input</th>
          <th>First signal</th>
          <th class="w-id optional">Id</th>
          <th class="figure w-wide">Started</th>
          <th class="figure w-figure">Duration</th>
          <th class="figure w-figure roomy">Spans</th>
          <th class="figure w-wide optional">Tokens</th>
          <th class="figure w-cost">Cost</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <RunRow key={run.id} run={run} signal={known.current[run.id]} />
        ))}
      </tbody>
    </table>
  );
}

function Marked({ text, words }: { text: string; words: string }) {
  const escaped = words.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  return <>{pieces.map((piece, i) => (i % 2 ? <mark>{piece}</mark> : piece))}</>;
}

function Hits({ hits, words }: { hits: Hit[]; words: string }) {
  return (
    <section class="hits" aria-label="Matches inside runs">
      <h2>Inside runs</h2>
      {hits.map((hit) => (
        <a class="opens" href={runHref(hit.run, { span: hit.span })}>
          <StatusIcon status={hit.status} />
          <span class="place">
            <span class="muted">{hit.run_name} ›</span> {hit.kind} <b>{hit.name}</b>
          </span>
          <span class="snippet">
            <Marked text={hit.snippet} words={words} />
          </span>
          <code class="muted">{shortId(hit.run)}</code>
        </a>
      ))}
    </section>
  );
}

export function RunList() {
  useTitle("Runs");
  const [limit, setLimit] = useState(PAGE);
  const typed = route.value.params.q ?? "";
  const filter = { q: typed.trim(), status: chosen("status"), since: chosen("since") };
  const changes = useChanges([RUN_LIST]);
  const { data, error, stale } = useAnswer<Listing>(
    `runs${query({ ...filter, limit: `${limit}` })}`,
    changes,
    200,
  );
  const search = `search${query({ ...filter, limit: `${PAGE}` })}`;
  const found = useAnswer<Hit[]>(filter.q ? search : null, changes, 1000);
  const hits = found.data?.filter((hit) => hit.span) ?? [];
  const filtered = Object.values(filter).some(Boolean);

  const move = (by: number) => () => {
    const links = [...document.querySelectorAll<HTMLElement>("a.opens")];
    links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
  };
  useKeys({
    ArrowDown: move(1),
    j: move(1),
    ArrowUp: move(-1),
    k: move(-1),
    Escape: () => go("#/"),
  });

  return (
    <>
      <div class="toolbar page-bar">
        <h1>Runs</h1>
        <SearchBox
          label="Search names, messages, arguments and errors"
          value={typed}
          onChange={(q) => setParams({ q }, true)}
          onEnter={() => setTimeout(move(1))}
        />
        <Filter name="status" label="Status" />
        <Filter name="since" label="Started" />
        <span class="spacer" />
        {data && (
          <span class="muted">
            {data.runs.length < limit
              ? plural(data.runs.length, "run")
              : `The newest ${count(limit)}`}
          </span>
        )}
      </div>
      {!!data?.problems.length && (
        <Banner>
          {data.problems[0]}
          {data.problems.length > 1 && ` (and ${count(data.problems.length - 1)} more)`}
        </Banner>
      )}
      <div class="page">
        {!data ? (
          <Pending error={error} />
        ) : data.runs.length ? (
          <RunTable runs={data.runs} />
        ) : hits.length || stale || found.stale ? null : filtered ? (
          <Empty title="No run matches">
            <button onClick={() => go("#/")}>Clear the filter</button>
          </Empty>
        ) : (
          <NoRuns />
        )}
        {data?.runs.length === limit && (
          <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
            Show older runs
          </button>
        )}
        {hits.length > 0 && <Hits hits={hits} words={filter.q} />}
      </div>
    </>
  );
}
