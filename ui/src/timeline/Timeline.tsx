import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { IconButton, SearchBox, Select as Choice, Switch } from "../common/controls";
import { Empty } from "../common/states";
import { useKeys } from "../common/useKeys";
import { offlineRun, query } from "../data/source";
import type { Branch } from "../data/tree";
import type { Hit } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { route, setParams } from "../route";
import { type Range, zoomed } from "./Axis";
import { arrowKeys, type Select, useFolding } from "./folding";
import { matcher, visibleLines } from "./lines";
import { ROW_HEIGHT } from "./Row";
import { Rows, useExtent } from "./Rows";

const ONLY = [
  ["", "All spans"],
  ["problems", "Problems"],
  ["model", "Model calls"],
  ["tool", "Tools"],
  ["agent", "Agents"],
  ["step", "Steps"],
] as const;

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: Select;
}

/** The spans whose content holds the words, which only the server's index knows. */
function useFound(run: LiveRun, words: string): Set<string> {
  const path = `search${query({ q: words, run: run.head.id, limit: "1000" })}`;
  const wanted = !offlineRun && words.trim().length > 1;
  const { data, stale } = useAnswer<Hit[]>(wanted ? path : null, run.cursor, 1000);
  return useMemo(() => new Set(stale ? [] : data?.map((hit) => hit.span ?? "")), [data, stale]);
}

export function Timeline({ run, selected, select }: Props) {
  const words = route.value.params.q ?? "";
  const only = ONLY.find(([value]) => value === route.value.params.only)?.[0] ?? "";
  const running = run.head.status === "running";
  const found = useFound(run, words);
  const matches = useMemo(() => matcher(words, only, found), [words, only, found]);
  const folding = useFolding(selected);
  const { folded, setFolded } = folding;
  const lines = useMemo(
    () => visibleLines(run, undefined, folded, matches),
    [run, folded, matches],
  );
  const whole = useExtent(run);
  const [zoom, setZoom] = useState<Range | null>(null);
  const [following, setFollowing] = useState(running && !selected);
  useLayoutEffect(() => void (selected && setFollowing(false)), [selected?.row.id]);
  const element = useRef<HTMLElement>(null);

  const zoomBy = (factor: number) => () => setZoom(zoomed(zoom ?? whole, whole, factor));
  const fit = () => {
    const row = selected?.row;
    setZoom(row ? zoomed([row.started, row.ended ?? whole[1]], whole, 1.1) : null);
  };
  const foldAll = () => {
    // The path down to the first fork stays open, or one row would be all that is left.
    let top = run.tree.roots;
    while (top.length === 1 && top[0]!.children.length) top = top[0]!.children;
    const parents = run.tree.order.filter((b) => b.children.length && b.depth >= top[0]!.depth);
    setFolded(new Set(parents.map(({ row }) => row.id)));
  };
  useKeys({
    ...arrowKeys(lines, selected, folding, select),
    f: fit,
    "+": zoomBy(0.5),
    "=": zoomBy(0.5),
    "-": zoomBy(2),
    "0": () => setZoom(null),
  });

  const clear = () => setParams({ q: null, only: null });
  return (
    <section class="timeline" aria-label="Spans" ref={element}>
      <div class="toolbar">
        <SearchBox
          label="Filter spans"
          value={words}
          onChange={(q) => setParams({ q }, true)}
          onEnter={() => {
            element.current!.querySelector<HTMLElement>("[role=tree]")?.focus();
            const first = matches && run.tree.order.find(matches);
            if (first) select(first.row.id);
          }}
        />
        <Choice
          label="Show"
          value={only}
          options={[...ONLY]}
          onChange={(v) => setParams({ only: v })}
        />
        <span class="spacer" />
        {running && (
          <Switch on={following} onChange={setFollowing}>
            Follow
          </Switch>
        )}
        {folded.size ? (
          <IconButton icon="unfold" label="Expand all" onClick={() => setFolded(new Set())} />
        ) : (
          <IconButton icon="fold" label="Collapse all" onClick={foldAll} />
        )}
        <IconButton icon="plus" label="Zoom in" onClick={zoomBy(0.5)} />
        <IconButton icon="minus" label="Zoom out" onClick={zoomBy(2)} disabled={!zoom} />
        <IconButton
          icon="fit"
          label="Show all of the run"
          onClick={() => setZoom(null)}
          disabled={!zoom}
        />
      </div>
      {lines.length ? (
        <Rows
          {...{ run, lines, whole, zoom, selected, folded, matches, following }}
          onFollow={(on) => setFollowing(on && running)}
          onZoom={setZoom}
          onSelect={select}
          onFold={folding.toggle}
        />
      ) : matches ? (
        <Empty title="No span matches">
          <button onClick={clear}>Clear the filter</button>
        </Empty>
      ) : running ? (
        <Empty title="The program has started">
          <p>Its first model call, tool or step appears here as it begins.</p>
        </Empty>
      ) : (
        <Empty title="This run has no spans">
          <p>
            The program made no model call. To record your own functions, mark them with{" "}
            <code>@unspool.tool</code>.
          </p>
        </Empty>
      )}
    </section>
  );
}

/** The timeline of some top-level spans only, as high as its rows. */
export function TimelineExcerpt({ run, spans, selected, select }: Props & { spans: string[] }) {
  const roots = useMemo(() => spans.flatMap((id) => run.tree.byId.get(id) ?? []), [run, spans]);
  const folding = useFolding(selected);
  const { folded } = folding;
  const lines = useMemo(() => visibleLines(run, roots, folded, null), [run, roots, folded]);
  const whole = useExtent(run, roots);
  const [zoom, setZoom] = useState<Range | null>(null);
  const onKey = (event: KeyboardEvent) => {
    const action = arrowKeys(lines, selected, folding, select)[event.key];
    if (action) event.preventDefault();
    action?.();
  };
  const height = `${(Math.min(lines.length, 14) + 1) * ROW_HEIGHT + 2}px`;
  if (!lines.length) return null;
  return (
    <div class="timeline excerpt" style={{ height }}>
      <Rows
        {...{ run, lines, whole, zoom, selected, folded, onKey }}
        onZoom={setZoom}
        onSelect={select}
        onFold={folding.toggle}
      />
    </div>
  );
}
