import { useLayoutEffect, useRef } from "preact/hooks";
import { useTitle } from "../common/hooks";
import { useKept, useKeptScroll } from "../common/useKept";
import { useKeys } from "../common/useKeys";
import type { RunPage } from "../data/types";
import { useIndexed } from "../data/useIndexed";
import { count, plural } from "../format";
import { route, setParams } from "../route";
import { ColumnChoice } from "./columns";
import { Filter, usePageFilter } from "./filters";
import { orderOf } from "./listing";
import { QueryBox } from "./QueryBox";
import { RunTable } from "./RunTable";
import { Gaps, Nothing, Searching } from "./states";

const PAGE = 100;

const runLinks = () => [...document.querySelectorAll<HTMLElement>("a.opens")];

function moveFocus(by: number) {
  const links = runLinks();
  links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
}

export function RunList() {
  useTitle("Runs");
  const { filter, typing, filtered } = usePageFilter();
  const order = orderOf(route.value.params);
  const question = JSON.stringify([filter, order]);
  const [paged, setPaged] = useKept("paged", { question, limit: PAGE });
  const limit = paged.question === question ? paged.limit : PAGE;
  const answer = useIndexed<RunPage>("runs", filter, { ...order, limit: `${limit}` }, 200);
  const { data, error } = typing ? { data: undefined, error: undefined } : answer;

  const scroller = useRef<HTMLDivElement>(null);
  const [last] = useKept<{ run?: string }>("focused", {});
  useKeptScroll(scroller, !!data);
  useLayoutEffect(() => {
    if (document.activeElement !== document.body) return;
    runLinks()
      .find((link) => link.dataset.run === last.run)
      ?.focus({ preventScroll: true });
  }, [!!data]);

  useKeys({
    ArrowDown: () => moveFocus(1),
    j: () => moveFocus(1),
    ArrowUp: () => moveFocus(-1),
    k: () => moveFocus(-1),
    Escape: () => setParams({ q: null, status: null, since: null }),
  });

  return (
    <>
      <div class="toolbar page-bar">
        <h1>Runs</h1>
        <QueryBox onLeave={() => moveFocus(1)} />
        <Filter name="status" label="Status" />
        <Filter name="since" label="Started" />
        <ColumnChoice />
        <span class="spacer" />
        <span class="muted tally" role="status">
          {data && plural(data.count, "run") + (data.indexing ? " so far" : "")}
        </span>
      </div>
      <Gaps indexing={data?.indexing} damaged={data?.problems} />
      <div
        class="page"
        ref={scroller}
        onFocusIn={({ target }) => (last.run = (target as HTMLElement).dataset.run)}
      >
        {!data ? (
          <Searching error={error} filtered={filtered} />
        ) : data.runs.length ? (
          <RunTable runs={data.runs} busy={answer.stale} />
        ) : (
          <Nothing filtered={filtered} indexing={data.indexing} />
        )}
        {data && data.runs.length < data.count && (
          <button class="earlier" onClick={() => setPaged({ question, limit: limit + PAGE })}>
            Show {count(Math.min(PAGE, data.count - data.runs.length))} more
          </button>
        )}
      </div>
    </>
  );
}
