import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { IconButton, SearchBox, Select as Choice, Switch } from "../common/controls";
import { Banner, Empty, Loading, Phrase } from "../common/states";
import { useKeys } from "../common/useKeys";
import { offlineRun } from "../data/source";
import type { Branch } from "../data/tree";
import type { LiveRun } from "../data/useRun";
import { seconds } from "../format";
import { route, setParams } from "../route";
import { type Range, showing, zoomed, zoomedOn } from "./Axis";
import { arrowKeys, type Select, useFolding } from "./folding";
import { visibleLines } from "./lines";
import { ROW_HEIGHT } from "./Row";
import { Rows, useExtent } from "./Rows";
import { useFilter, useHits } from "./useFilter";
import { useZoom } from "./useZoom";

const ONLY = [
  ["", "All spans"],
  ["problems", "Problems"],
  ["model", "Model calls"],
  ["tool", "Tools"],
  ["command", "Commands"],
  ["http", "HTTP calls"],
  ["agent", "Agents"],
  ["step", "Steps"],
] as const;

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: Select;
}

export function Timeline({ run, selected, select }: Props) {
  const words = route.value.params.q ?? "";
  const only = ONLY.find(([value]) => value === route.value.params.only)?.[0] ?? "";
  const running = run.head.status === "running";
  const filter = useFilter(run, words, only);
  const { matches, hits, searching, error } = filter;
  const { step, status } = useHits(run, filter, selected, select);
  const folding = useFolding(selected, `${words} ${only}`.trim());
  const { folded, setFolded } = folding;
  const plumbing = !!route.value.params.plumbing;
  const hasPlumbing = useMemo(() => run.tree.order.some(({ row }) => row.plumbing), [run]);
  const picked = selected?.row.plumbing ? selected : undefined;
  const lines = useMemo(
    () => visibleLines(run, undefined, folded, matches, (each) => plumbing || each === picked),
    [run, folded, matches, plumbing, picked],
  );
  const whole = useExtent(run);
  const row = selected?.row;
  const bar: Range | undefined = row && [
    row.started,
    row.ended ?? row.cut_off ?? (running ? run.now() : whole[1]),
  ];
  const [zoom, setZoom] = useZoom(seconds(run.head.started), row?.id, (zoom) =>
    bar ? showing(zoom, whole, bar) : zoom,
  );
  const [following, setFollowing] = useState(running && !selected);
  useLayoutEffect(() => void (selected && setFollowing(false)), [selected?.row.id]);
  const element = useRef<HTMLElement>(null);

  const zoomBy = (factor: number) => () => setZoom(zoomedOn(zoom ?? whole, whole, factor, bar));
  const fit = () => setZoom(bar ? zoomed(bar, whole, 1.1) : null);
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

  const stepOnEnter = ({ key, shiftKey, isComposing }: KeyboardEvent) => {
    if (key === "Enter" && !isComposing) step(shiftKey ? -1 : 1);
  };
  const onBoxKey = (event: KeyboardEvent) => {
    stepOnEnter(event);
    if (event.key !== "ArrowDown" || event.isComposing) return;
    element.current!.querySelector<HTMLElement>("[role=tree]")?.focus();
    if (!hits.includes(selected!)) step(1);
  };
  const clear = () => setParams({ q: null, only: null });
  return (
    <section class="timeline" aria-label="Spans" ref={element}>
      <div class="toolbar">
        <SearchBox
          label="Filter spans"
          value={words}
          onChange={(q) => setParams({ q }, true)}
          onKey={onBoxKey}
        />
        <Choice
          label="Show"
          value={only}
          options={[...ONLY]}
          onChange={(v) => setParams({ only: v })}
        />
        <span class="muted tally" role="status">
          {status}
        </span>
        {matches && (
          <span class="tools">
            <IconButton
              icon="up"
              label="Previous hit (Shift+Enter)"
              disabled={!hits.length}
              onClick={() => step(-1)}
            />
            <IconButton
              icon="down"
              label="Next hit (Enter)"
              disabled={!hits.length}
              onClick={() => step(1)}
            />
          </span>
        )}
        <span class="spacer" />
        {hasPlumbing && (
          <Switch on={plumbing} onChange={(on) => setParams({ plumbing: on ? "1" : null }, true)}>
            Plumbing
          </Switch>
        )}
        {running && (
          <Switch on={following} onChange={setFollowing}>
            Follow
          </Switch>
        )}
        <span class="tools">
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
        </span>
      </div>
      {error && (
        <Banner>
          The content of the spans was not searched: <Phrase text={error.message} />.
        </Banner>
      )}
      {lines.length ? (
        <Rows
          {...{ run, lines, whole, zoom, selected, folded, filter, following }}
          onKey={stepOnEnter}
          onFollow={(on) => setFollowing(on && running)}
          onZoom={setZoom}
          onSelect={select}
          onFold={folding.toggle}
        />
      ) : searching ? (
        <Loading text="Searching…" />
      ) : matches ? (
        <Empty title={error || (offlineRun && words) ? "No row matches" : "No span matches"}>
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
  const lines = useMemo(
    () => visibleLines(run, roots, folded, null, (each) => each === selected),
    [run, roots, folded, selected],
  );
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
