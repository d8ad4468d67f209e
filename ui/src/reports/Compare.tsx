/** Two runs aligned step by step, the first divergence first. */

import { useMemo, useState } from "preact/hooks";
import { Select, Switch } from "../common/controls";
import { Icon, StatusIcon } from "../common/Icon";
import { Reworded, rewording } from "../common/Reworded";
import { Empty, Pending, Phrase } from "../common/states";
import { query } from "../data/source";
import type { Comparison, Difference, ListedRun, RunPage, RunSummary, Step } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { Paged } from "../detail/Section";
import { cost, count, duration, moment, plural, replayWord, shortId } from "../format";
import { hrefWith, route, runHref, setParams } from "../route";
import { Parting } from "./Parting";

const FIGURES = {
  duration_s: ["Duration", duration],
  model_calls: ["Model calls", count],
  tool_calls: ["Tool calls", count],
  tool_errors: ["Tool errors", count],
  input_tokens: ["Tokens in", count],
  output_tokens: ["Tokens out", count],
  cost_usd: ["Cost", cost],
} as const;

function Excerpts({ before, after }: Difference) {
  const pieces = useMemo(
    () => (before === null || after === null ? null : rewording(before, after)),
    [before, after],
  );
  return [before, after].map(
    (text, i) =>
      text !== null && (
        <div class="excerpt-line">
          <b>{"AB"[i]}</b>
          <code>
            <Reworded pieces={pieces?.[i] ?? [{ text, marked: false }]} />
          </code>
        </div>
      ),
  );
}

function Change({ change, named }: { change: Difference; named?: boolean }) {
  return (
    <div class="difference">
      {!named && (
        <p class="sentence">
          {change.description}
          {change.count > 1 && <span class="muted"> (in {count(change.count)} steps)</span>}
        </p>
      )}
      <Excerpts {...change} />
    </div>
  );
}

function Cell({ step, run }: { step: Step | null; run: string }) {
  if (!step) return <span class="absent" />;
  return (
    <a href={runHref(run, { span: step.span })}>
      <span class="number">{step.row}</span>
      <StatusIcon status={step.status} />
      <span class="kind" style={{ paddingLeft: `${Math.min(step.depth, 8) * 16}px` }}>
        <Icon name={step.kind} /> <span class="word">{step.kind}</span>
      </span>
      <span class="name">{step.name}</span>
      <span class="preview">{step.preview}</span>
      <span class="muted">{duration(step.duration_s)}</span>
    </a>
  );
}

function Steps({ found }: { found: Comparison }) {
  const [onlyChanged, setOnlyChanged] = useState(found.aligned.length > 60 && !found.same);
  const pairs = useMemo(() => {
    const changes = Map.groupBy(found.changes, ({ a, b }) => `${a?.span} ${b?.span}`);
    return found.aligned.map(([a, b]) => ({
      a,
      b,
      own: changes.get(`${a?.span} ${b?.span}`) ?? [],
    }));
  }, [found]);
  const shown = onlyChanged ? pairs.filter(({ a, b, own }) => own.length || !a || !b) : pairs;
  return (
    <section aria-label="Steps">
      <div class="section-head">
        <h2>Steps</h2>
        <span class="muted">
          {count(found.matched)} matched, {plural(found.changes.length, "difference")}
          {found.reordered > 0 && `, ${count(found.reordered)} in another order`}
        </span>
        <span class="spacer" />
        <Switch on={onlyChanged} onChange={setOnlyChanged}>
          Only differences
        </Switch>
      </div>
      <div class="pair sides">
        {found.runs.map((run, i) => (
          <a href={runHref(run.id)}>
            <b>{"AB"[i]}</b>
            <StatusIcon status={run.status} />
            <span class="name">{run.name}</span>
            <span class="muted">
              {shortId(run.id)} · {moment(run.started)}
            </span>
          </a>
        ))}
      </div>
      <Paged items={shown} page={200}>
        {({ a, b, own }) => (
          <div class={own.length || !a || !b ? "pair changed" : "pair"}>
            <Cell step={a} run={found.a} />
            <Cell step={b} run={found.b} />
            {own.map((change) => (
              <Change change={change} />
            ))}
          </div>
        )}
      </Paged>
      {found.changes.map(
        (change) =>
          !change.a &&
          !change.b && (
            <div class="pair changed">
              <Change change={change} />
            </div>
          ),
      )}
    </section>
  );
}

function Ignored({ found }: { found: Comparison }) {
  if (!found.ignored.length) return null;
  return (
    <section aria-label="Ignored">
      <div class="section-head">
        <h2>Ignored</h2>
        <span class="muted">Unequal or not checked, and not counted as a difference</span>
      </div>
      <Paged items={found.ignored} page={10}>
        {(change) => {
          const place = change.a ?? change.b;
          return (
            <div class="finding">
              <a href={runHref(change.a ? found.a : found.b, { span: place?.span })}>
                {place ? `${place.kind} ${place.name}` : "the program"}
              </a>
              <Change change={change} />
            </div>
          );
        }}
      </Paged>
    </section>
  );
}

function Result({ found }: { found: Comparison }) {
  return (
    <div class="page report wide">
      <div class={`verdict-box ${found.same ? "ok" : "different"}`}>
        <span class={found.same ? "status ok" : "status paused"}>
          <Icon name={found.same ? "ok" : "handoff"} />
        </span>
        <div>
          <p>
            <Phrase text={found.summary} />
            {found.same && found.ignored.length > 0 && " What was ignored is listed below."}
          </p>
          {found.changes[0] && <Change change={found.changes[0]} named />}
          <p class="links">
            <Parting found={found} names={["A", "B"]} />
          </p>
        </div>
      </div>
      <dl class="stats">
        {Object.entries(FIGURES).map(([name, [title, text]]) => {
          const { a, b, change } = found.totals[name] ?? {};
          return (
            <div>
              <dt>{title}</dt>
              <dd>
                {a === b ? text(a) : `${text(a)} → ${text(b)}`}
                {!!change && <small>{(change > 0 ? "+" : "−") + text(Math.abs(change))}</small>}
              </dd>
            </div>
          );
        })}
      </dl>
      <Steps key={found.a + found.b} found={found} />
      <Ignored found={found} />
    </div>
  );
}

export function Compare({ run }: { run: LiveRun }) {
  const { id, name, started, replay_of } = run.head;
  const recent = useAnswer<RunPage>("runs?limit=100");
  const namesakes = useAnswer<RunPage>(`runs${query({ name, query: "-is:replay", limit: "100" })}`);
  const listed = [...(namesakes.data?.runs ?? []), ...(recent.data?.runs ?? [])];
  const others = [...new Map(listed.map((one) => [one.id, one])).values()].filter(
    (one) => one.id !== id,
  );
  const alike = others.filter((one) => one.name === name && !one.replay_of);
  const likely = alike.find((one) => one.started < started) ?? alike.at(-1);
  const other = route.value.params.with ?? replay_of ?? likely?.id ?? "";
  // The earlier run is A, so that a change reads from the original to its fork.
  const later = others.some((one) => one.id === other && one.started > started);
  const swapped = route.value.params.swap === "on";
  const [a, b] = later !== swapped ? [id, other] : [other, id];
  const { data, error, stale } = useAnswer<Comparison>(
    other && recent.data && namesakes.data ? `diff${query({ a, b })}` : null,
    run.cursor,
    1000,
  );

  const label = (one: RunSummary & Partial<ListedRun>) =>
    `${one.name}${one.replay_of ? ` (${replayWord(one.replay_status ?? null)})` : ""} · ${one.status} · ${moment(one.started)} · ${shortId(one.id)}`;
  const options = others.map((one) => [one.id, label(one)] as const);
  if (!others.some((one) => one.id === other)) {
    const unlisted = data?.runs.find((one) => one.id === other);
    options.unshift([other, unlisted ? label(unlisted) : shortId(other) || "Choose a run…"]);
  }
  return (
    <>
      <div class="toolbar">
        <span class="muted">
          {a === id ? "This run is A. Compare it with B:" : "This run is B. Compare it with A:"}
        </span>
        <Select
          label="The other run"
          value={other}
          options={options}
          onChange={(to) => setParams({ with: to })}
        />
        {other && (
          <a class="swap" href={hrefWith({ swap: swapped ? null : "on" })}>
            Swap
          </a>
        )}
      </div>
      {data && !stale ? (
        <Result found={data} />
      ) : other || !recent.data || !namesakes.data ? (
        <Pending error={error ?? recent.error ?? namesakes.error} />
      ) : (
        <Empty title={others.length ? "Choose a run to compare with" : "There is no other run yet"}>
          <p>
            Two runs are aligned step by step, and the first place where they part is shown first.
          </p>
        </Empty>
      )}
    </>
  );
}
