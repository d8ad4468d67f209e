/** What a page about many runs says while it has none to show, or not all. */

import { Command } from "../common/controls";
import { Banner, Empty, Loading, Pending, Phrase } from "../common/states";
import { type ApiError, query } from "../data/source";
import type { Indexing, Mistake, StoreFacts } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { count, shellWord } from "../format";
import { route, setParams } from "../route";
import { filterOf } from "./listing";

function NoRuns() {
  const { data: store, error } = useAnswer<StoreFacts>("store");
  if (!store) return <Pending error={error} />;
  const server = shellWord(location.origin + location.pathname.replace(/\/$/, ""));
  return (
    <Empty title="No runs yet">
      <p>
        This server shows the {store.kind} <code>{store.place}</code>.
      </p>
      {store.team || store.kind === "cluster" ? (
        <>
          <p>
            Runs are pushed here from the machines that record them, with a token that may write.
          </p>
          <Command text="export UNSPOOL_PUSH_TOKEN=TOKEN" />
          <p>Push the runs that a machine has now:</p>
          <Command text={`unspool push --to ${server}`} />
          <p>Or push a new one while it runs:</p>
          <Command text={`UNSPOOL_PUSH=${server} unspool run agent.py`} />
        </>
      ) : (
        <>
          <p>Start your program like this, in any folder, and it appears here while it runs.</p>
          <Command text={`unspool run --dir ${shellWord(store.place)} agent.py`} />
          <p>
            If your runs are elsewhere, start <code>unspool serve</code> in that project's folder.
          </p>
        </>
      )}
    </Empty>
  );
}

export function Nothing({ filtered, indexing }: { filtered: boolean; indexing: Indexing | null }) {
  if (indexing) return <Loading text="None so far…" />;
  return filtered ? <NoMatch /> : <NoRuns />;
}

function NoMatch() {
  const filter = filterOf(route.value.params);
  const { data, stale } = useAnswer<Mistake[]>(filter.query ? `mistakes${query(filter)}` : null);
  const mistake = stale ? undefined : data?.[0];
  return (
    <Empty title="No run matches">
      {mistake && (
        <div role="alert">
          <p class="sentence">
            <Phrase text={`${mistake.error}.`} />
          </p>
          <p class="sentence">
            <Phrase text={mistake.hint} />
          </p>
        </div>
      )}
      <button onClick={() => setParams({ q: null, status: null, since: null })}>
        Clear the filter
      </button>
    </Empty>
  );
}

export const Searching = ({ error, filtered }: { error?: ApiError; filtered: boolean }) => (
  <Pending error={error} text={filtered ? "Searching…" : undefined} />
);

export function Gaps({ indexing, damaged }: { indexing?: Indexing | null; damaged?: string[] }) {
  return (
    <>
      {indexing && (
        <div class="banner quiet" role="status">
          <progress value={indexing.done} max={indexing.total} aria-label="Indexing" />
          Indexing, {count(indexing.done)} of {count(indexing.total)} runs. This page leaves out
          those not reached yet.
        </div>
      )}
      {!!damaged?.length && (
        <Banner>
          {damaged[0]}
          {damaged.length > 1 && ` (and ${count(damaged.length - 1)} more)`}
        </Banner>
      )}
    </>
  );
}
