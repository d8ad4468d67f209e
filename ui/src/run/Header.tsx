import { CopyButton } from "../common/controls";
import { useTicks } from "../common/hooks";
import { Icon, StatusBadge } from "../common/Icon";
import { Banner, Phrase } from "../common/states";
import { offlineRun, runPath } from "../data/source";
import type { Explanation } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import {
  cost,
  count,
  duration,
  failures,
  moment,
  plural,
  replayWord,
  seconds,
  shortId,
} from "../format";
import { evalHref, groupHref, hrefWith, route, runHref } from "../route";
import { ScoreText } from "../scores/marks";
import { Scoring } from "../scores/Scoring";
import { useScores } from "../scores/useScores";
import { ListStepper } from "./ListStepper";

/** A longer run is explained only on request, so that its timeline never waits for that. */
const MOST_SPANS_UNASKED = 1000;
const MOST_SPAN_SCORES = 6;

function Stat({ name, value, lacking = 0 }: { name: string; value: string; lacking?: number }) {
  const unknown = value === "–";
  return (
    <div title={lacking ? `Unknown for ${plural(lacking, "model call")}` : undefined}>
      <dt>{name}</dt>
      <dd>{!lacking ? value : unknown ? "unknown" : `≥ ${value}`}</dd>
    </div>
  );
}

/** No row of a run that is `ok` shows trouble, yet a rule may have found some. */
function Signal({ run }: { run: string }) {
  const { data } = useAnswer<Explanation>(`${runPath(run)}/explain`);
  const first = data?.signals[0];
  if (!first || route.value.params.view === "explain") return null;
  return (
    <Banner>
      <Phrase text={`The run ended without an error, but ${first.message.replace(/\.$/, "")}.`} />{" "}
      <a href={hrefWith({ view: "explain", span: first.span })}>See why</a>
    </Banner>
  );
}

export function Header({ run }: { run: LiveRun }) {
  const { id, name, status, started, groups, replay_of, totals, problems, signal, meta } = run.head;
  const scores = useScores(id);
  useTicks(status === "running");
  const took = status === "running" ? run.now() - seconds(started) : run.head.duration_s;
  // The time axis begins with the first span, so the time before it is named here.
  const wait = (run.tree.roots[0]?.row.started ?? 0) - seconds(started);
  const waited = run.head.timed && wait >= 0.25 && wait >= (took ?? 0) / 20;
  const errors = totals.tool_errors ? ` (${failures(totals)})` : "";
  return (
    <>
      <div class="run-head">
        <div class="identity">
          <div class="headline">
            <h1 title={name}>{name}</h1>
            <StatusBadge status={status} />
          </div>
          <div class="byline">
            <code>{shortId(id)}</code>
            <CopyButton what="the run's id" text={() => id} />
            <time dateTime={started} title={started}>
              {moment(started)}
            </time>
            {run.head.request && <span>{run.head.request}</span>}
            {replay_of &&
              (offlineRun ? (
                <span>
                  {replayWord(run.head.replay_status)} of {shortId(replay_of)}
                </span>
              ) : (
                <a href={runHref(replay_of, { view: "compare", with: id })}>
                  {replayWord(run.head.replay_status)} of {shortId(replay_of)}
                </a>
              ))}
            {!offlineRun && replay_of && typeof meta.eval === "string" && (
              <a href={evalHref(meta.eval)}>eval {shortId(meta.eval)}</a>
            )}
            {!offlineRun &&
              groups.slice(0, 3).map((group) => (
                <a href={groupHref(group)} title={`Open ${group} as a chat`}>
                  <Icon name="text" /> {group}
                </a>
              ))}
            {!offlineRun && (
              <a
                href={`api/${runPath(id)}/html`}
                download
                title="This inspector and this run, in one file that works offline"
              >
                <Icon name="download" /> Save as HTML
              </a>
            )}
          </div>
        </div>
        <dl class="stats">
          <Stat name="Duration" value={duration(took)} />
          {waited && <Stat name="Before first span" value={duration(wait)} />}
          <Stat name="Model calls" value={count(totals.model_calls)} />
          <Stat name="Tool calls" value={count(totals.tool_calls) + errors} />
          {run.head.changed_files > 0 && (
            <Stat name="Changed files" value={count(run.head.changed_files)} />
          )}
          <Stat
            name="Tokens in"
            value={count(totals.input_tokens)}
            lacking={totals.calls_without_usage}
          />
          <Stat
            name="Tokens out"
            value={count(totals.output_tokens)}
            lacking={totals.calls_without_usage}
          />
          <Stat name="Cost" value={cost(totals.cost_usd)} lacking={totals.calls_without_price} />
        </dl>
      </div>
      <div class="review-bar">
        <Scoring run={id} span={null} noun="run" keys={["g", "b", "c"]} />
        {scores
          .filter(({ span }) => span)
          .slice(-MOST_SPAN_SCORES)
          .map((score) => (
            <a class="given" href={hrefWith({ span: score.span })}>
              row {run.tree.byId.get(score.span!)?.number} <ScoreText score={score} />
            </a>
          ))}
        {!offlineRun && route.value.params.at && <ListStepper run={id} />}
      </div>
      {status === "interrupted" && (
        <Banner>
          The program {signal ? `was ended by ${signal}` : "stopped without finishing"}. This is
          what it had recorded by then.
        </Banner>
      )}
      {status === "ok" && totals.spans <= MOST_SPANS_UNASKED && <Signal run={id} />}
      {run.head.replay_doubt && (
        <Banner>
          <span class="long-text">{run.head.replay_doubt}</span>
        </Banner>
      )}
      {problems.length > 0 && (
        <Banner>
          This run is incomplete: {problems[0]}
          {problems.length > 1 && `, and ${plural(problems.length - 1, "more problem")}`}.
        </Banner>
      )}
    </>
  );
}
