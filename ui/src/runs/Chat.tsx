/** A group of runs as the conversation that it was. It sends no message. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Switch } from "../common/controls";
import { useTitle } from "../common/hooks";
import { Icon, StatusBadge } from "../common/Icon";
import { Split } from "../common/Split";
import { Empty, Pending } from "../common/states";
import { MarkdownSwitch } from "../common/Text";
import { useKept, useKeptScroll } from "../common/useKept";
import { useKeys } from "../common/useKeys";
import { Prose } from "../common/Value";
import { RUN_LIST, useChanges } from "../data/live";
import { query } from "../data/source";
import type { Turn } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { useRun } from "../data/useRun";
import { Panel } from "../detail/Panel";
import { duration, moment, plural, shortId } from "../format";
import { route, runHref, setParams } from "../route";
import { OtherScores } from "../scores/marks";
import { Scoring } from "../scores/Scoring";
import { TimelineExcerpt } from "../timeline/Timeline";

const PAGE = 30;

const selecting = (run: string) => (span: string | null, replace?: boolean) =>
  setParams({ run: span && run, span }, replace);

function TurnTimeline({ turn }: { turn: Turn }) {
  const { run, error } = useRun(turn.run);
  if (!run) return <Pending error={error} />;
  const { params } = route.value;
  const selected = params.run === turn.run ? run.tree.find(params.span) : undefined;
  return (
    <TimelineExcerpt
      run={run}
      spans={turn.spans}
      selected={selected}
      select={selecting(turn.run)}
    />
  );
}

const keyOf = (turn: Turn) => `${turn.run} ${turn.spans[0]}`;

interface ExchangeProps {
  turn: Turn;
  turns: Turn[];
  unfolded: boolean;
  /** Whether the keys score this turn. */
  current: boolean;
  onPick: () => void;
}

function Exchange({ turn, turns, unfolded, current, onPick }: ExchangeProps) {
  const [own, setOwn] = useKept(`timeline ${keyOf(turn)}`, { unfolded, open: unfolded });
  const open = turn.spans.length > 0 && (own.unfolded === unfolded ? own.open : unfolded);
  const silence = turn.status === "running" ? "Working…" : "No reply was recorded.";
  return (
    <article class="turn" aria-current={current} onClick={onPick}>
      {turn.user && (
        <div class="said user">
          <Prose text={turn.user} plain />
        </div>
      )}
      <div class="said reply">
        {turn.reply ? (
          <Prose text={turn.reply} />
        ) : (
          !turn.error && turn.pause === null && <span class="muted">{silence}</span>
        )}
        {turn.pause !== null && (
          <p class="waiting">
            <b>Paused to ask</b> {turn.pause}
          </p>
        )}
        {turn.error && <div class="failure">{turn.error}</div>}
      </div>
      <div class="turn-foot">
        {turn.spans.length > 0 && (
          <button
            class="quiet"
            aria-expanded={open}
            onClick={() => setOwn({ unfolded, open: !open })}
          >
            <Icon name={open ? "down" : "right"} /> Timeline
          </button>
        )}
        {turn.status !== "ok" && <StatusBadge status={turn.status} />}
        {turn.duration_s !== null && <span>{duration(turn.duration_s)}</span>}
        <time dateTime={turn.started}>{moment(turn.started)}</time>
        <a href={runHref(turn.run, { span: turn.spans[0] })}>run {shortId(turn.run)}</a>
        <Scoring
          run={turn.run}
          span={turn.spans[0] ?? null}
          noun="turn"
          keys={current ? ["g", "b", "c"] : undefined}
        />
        <OtherScores turn={turn} turns={turns} />
      </div>
      {open && <TurnTimeline turn={turn} />}
    </article>
  );
}

export function Chat({ group }: { group: string }) {
  useTitle(group);
  const { params } = route.value;
  const [limit, setLimit] = useKept("limit", PAGE);
  const [live, setLive] = useState<string[]>([]);
  const changes = useChanges([RUN_LIST, ...live]);
  const path = `chat${query({ group, limit: `${limit}` })}`;
  const { data, error } = useAnswer<{ turns: Turn[]; more: boolean; replays: number }>(
    path,
    changes,
    60,
  );
  const { run } = useRun(params.run ?? null);

  const scroller = useRef<HTMLDivElement>(null);
  const returning = useKeptScroll(scroller, !!data);
  const atEnd = useRef(!returning);

  const turns = data?.turns ?? [];
  const [picked, setPicked] = useKept<string | null>("turn", null);
  const found = turns.findIndex((turn) => keyOf(turn) === picked);
  const at = found < 0 ? turns.length - 1 : found;
  const step = (by: number) => () => {
    if (!turns[at + by]) return;
    setPicked(keyOf(turns[at + by]!));
    scroller.current!.querySelectorAll(".turn")[at + by]!.scrollIntoView({ block: "nearest" });
  };
  useKeys({ j: step(1), k: step(-1), Escape: () => setParams({ run: null, span: null }) });

  useLayoutEffect(() => {
    setLive([
      ...new Set(data?.turns.flatMap((turn) => (turn.status === "running" ? turn.run : []))),
    ]);
    if (atEnd.current) scroller.current!.scrollTop = scroller.current!.scrollHeight;
  }, [data]);
  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };

  const unfolded = params.timeline === "on";
  const panel = run && (
    <Panel run={run} selected={run.tree.find(params.span)} select={selecting(run.head.id)} />
  );
  return (
    <>
      <div class="toolbar page-bar">
        <h1 title={group}>{group}</h1>
        {data && !data.more && (
          <span class="muted">
            {plural(data.turns.length, "turn")}
            {data.replays > 0 && ` · ${plural(data.replays, "replay")} left out`}
          </span>
        )}
        <span class="spacer" />
        <MarkdownSwitch />
        <Switch on={unfolded} onChange={(on) => setParams({ timeline: on ? "on" : null }, true)}>
          Show timeline
        </Switch>
      </div>
      <Split panel={panel}>
        <div class="page" ref={scroller} onScroll={onScroll}>
          {!data ? (
            <Pending error={error} />
          ) : !data.turns.length ? (
            <Empty title="Nothing has been said in this group">
              <p>
                Runs join a group with <code>unspool run --group NAME</code>, or by their
                framework's thread id.
              </p>
            </Empty>
          ) : (
            <div class="chat">
              {data.more && (
                <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
                  Show earlier turns
                </button>
              )}
              {turns.map((turn, i) => (
                <Exchange
                  key={keyOf(turn)}
                  {...{ turn, turns, unfolded }}
                  current={i === at}
                  onPick={() => setPicked(keyOf(turn))}
                />
              ))}
            </div>
          )}
        </div>
      </Split>
    </>
  );
}
