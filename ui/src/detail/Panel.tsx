/** The panel on the right: the selected span, or the run itself. */

import { useLayoutEffect, useState } from "preact/hooks";
import { CopyButton, IconButton, Tabs } from "../common/controls";
import { Icon, StatusBadge } from "../common/Icon";
import { Contained, Empty, Pending } from "../common/states";
import { Value } from "../common/Value";
import { exact } from "../data/json";
import { query, runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Detail, Row } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { duration, seconds } from "../format";
import { hrefWith, route } from "../route";
import { Scoring } from "../scores/Scoring";
import { scopeName } from "./notes";
import { Facts, Fold, Paged, Section } from "./Section";
import { Summary } from "./Summary";

export const detailPath = (run: string, span?: string) =>
  `${runPath(run)}/detail${query({ span })}`;

export function useDetail(run: LiveRun, row: Row | undefined) {
  // What the model is told of a tool comes later, and does not change the tool's row.
  const [untold, setUntold] = useState<string | null>(null);
  const revision = !row || untold === row.id ? run.cursor : row;
  const answer = useAnswer<Detail>(detailPath(run.head.id, row?.id), revision, row ? 50 : 500);
  const { data } = answer;
  const isWaiting = run.head.status === "running" && data?.told?.text === null;
  useLayoutEffect(() => setUntold(isWaiting ? data.span : null), [isWaiting, data?.span]);
  return answer;
}

function State({ state }: { state: Detail["state"] }) {
  const scopes = Object.entries(state);
  if (!scopes.length) {
    return (
      <Empty title="No state up to here">
        <p>
          A graph's state and an agent's run context are recorded by themselves. For anything else,
          call <code>unspool.state()</code>.
        </p>
      </Empty>
    );
  }
  return (
    <Paged items={scopes}>
      {([scope, value]) => (
        <Section title={`All of ${scopeName(scope)}`} copy={value}>
          <Value value={exact(state, scope)} />
        </Section>
      )}
    </Paged>
  );
}

function Metadata({ run, row, detail }: { run: LiveRun; row: Row | undefined; detail: Detail }) {
  const id = row?.id ?? run.head.id;
  const groups = { Attributes: detail.attrs, Settings: detail.conversation?.settings ?? {} };
  return (
    <>
      <Section title="Identity" aside={<CopyButton what="id" text={() => id} />}>
        <Facts
          facts={{
            Id: <code>{id}</code>,
            Started: new Date((row?.started ?? seconds(run.head.started)) * 1000).toISOString(),
            Agent: row?.agent,
            Hop: row?.hop,
            "Exit status": !row && run.head.exit_code,
            Signal: !row && run.head.signal,
          }}
        />
      </Section>
      {Object.entries(groups).map(
        ([title, value]) =>
          Object.keys(value).length > 0 && (
            <Section title={title} copy={value}>
              <Value value={value} open={2} />
            </Section>
          ),
      )}
    </>
  );
}

interface RawEvent {
  type: string;
  time: number;
  data: Record<string, unknown>;
}

function RawEvents({ run, row }: { run: LiveRun; row: Row | undefined }) {
  const path = `${runPath(run.head.id)}/events${query({ span: row?.id })}`;
  const { data, error } = useAnswer<RawEvent[]>(path, row ?? run.cursor, 1000);
  if (!data) return <Pending error={error} />;
  return (
    <Section title="Events" copy={data}>
      {!data.length && <p class="muted">This span was inferred, and has no events of its own.</p>}
      <Paged items={data}>
        {(event) => (
          <Fold
            summary={
              <>
                <b>{event.type}</b> {event.type === "note" && String(event.data.kind)}
                <span class="spacer" />
                <span class="muted">+{duration(Math.max(0, event.time - data[0]!.time))}</span>
              </>
            }
          >
            <Value value={event.data} />
          </Fold>
        )}
      </Paged>
    </Section>
  );
}

const TABS = ["Summary", "State", "Metadata", "Raw"];

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: (id: string | null) => void;
}

export function Panel({ run, selected, select }: Props) {
  const row = selected?.row;
  const { data, error, stale } = useDetail(run, row);
  const tab = TABS.find((name) => name.toLowerCase() === route.value.params.tab) ?? TABS[0];
  const tabs = TABS.map((name, i) => ({
    name,
    href: hrefWith({ tab: i ? name.toLowerCase() : null }),
    current: name === tab,
  }));
  const end = row?.ended ?? row?.cut_off;
  const took = row ? end && end - row.started : run.head.duration_s;
  return (
    <div class="panel">
      <div class="panel-head">
        <span class="kind">
          <Icon name={row?.kind ?? "logo"} /> {row?.kind ?? "run"}
        </span>
        <h2 title={row?.name}>{row?.name ?? run.head.name}</h2>
        <StatusBadge status={row?.guessed ? "guessed" : (row ?? run.head).status} />
        <span class="spacer" />
        {took != null && run.head.timed && (
          <span class="muted">
            {row?.cut_off && "≥ "}
            {duration(took)}
          </span>
        )}
        {row && (
          <IconButton icon="close" label="Clear the selection" onClick={() => select(null)} />
        )}
      </div>
      <Tabs label="Parts of the details" tabs={tabs} />
      {row && (
        <Scoring key={row.id} run={run.head.id} span={row.id} noun="span" keys={["G", "B", "C"]} />
      )}
      {/* The key drops what was unfolded, and the scroll position, once the next span is here. */}
      <div
        key={`${data?.span} ${route.value.params.file}`}
        class="panel-body"
        tabIndex={0}
        role="group"
        aria-label={tab}
        aria-busy={stale}
      >
        <Contained>
          {tab === "Raw" ? (
            <RawEvents run={run} row={row} />
          ) : !data ? (
            <Pending error={error} />
          ) : tab === "State" ? (
            <State state={data.state} />
          ) : tab === "Metadata" ? (
            <Metadata run={run} row={row} detail={data} />
          ) : (
            <Summary run={run} row={row} detail={data} select={select} />
          )}
        </Contained>
      </div>
    </div>
  );
}
