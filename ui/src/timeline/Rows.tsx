/** The scrolling tree with its waterfall. It draws only the rows on screen. */

import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useTicks, useVirtual } from "../common/hooks";
import type { Branch } from "../data/tree";
import { prefetch } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { detailPath } from "../detail/Panel";
import { seconds } from "../format";
import { useScores } from "../scores/useScores";
import { Axis, type Range, zoomed } from "./Axis";
import type { Line } from "./lines";
import { NO_TERMS, Terms } from "./Marked";
import { ROW_HEIGHT, SpanRow, TextRow } from "./Row";
import type { Filter } from "./useFilter";
import { useAnchor, useInView } from "./usePlace";
import { usePreviews, useSightings } from "./usePreviews";

const HOVER_MS = 60;
const GROWTH = 1.5;

/** From the first start to the last end of some spans, or past now while they run. */
export function useExtent(run: LiveRun, roots?: Branch[]): Range {
  const { from, to, running } = useMemo(() => {
    let [from, to, running] = [Infinity, -Infinity, !roots && run.head.status === "running"];
    for (const { row } of roots ?? run.tree.order) {
      from = Math.min(from, row.started);
      to = Math.max(to, row.ended ?? row.cut_off ?? row.started, row.texts?.at(-1)?.[0] ?? 0);
      running ||= row.status === "running";
    }
    for (const [time] of roots ? [] : run.head.texts) {
      [from, to] = [Math.min(from, time), Math.max(to, time)];
    }
    const started = seconds(run.head.started);
    return from > to ? { from: started, to: started, running } : { from, to, running };
  }, [run, roots]);
  useTicks(running);
  if (!running) return [from, Math.max(to, from + 0.001)];
  // The axis grows in steps, so that between them only the open bars move.
  const elapsed = Math.max(run.now() - from, to - from, 1);
  return [from, from + GROWTH ** Math.ceil(Math.log(elapsed * 1.02) / Math.log(GROWTH))];
}

interface Props {
  run: LiveRun;
  lines: Line[];
  whole: Range;
  zoom: Range | null;
  selected: Branch | undefined;
  folded: ReadonlySet<string>;
  filter?: Filter;
  following?: boolean;
  onFollow?: (following: boolean) => void;
  onZoom: (range: Range | null) => void;
  onSelect: (id: string | null) => void;
  onFold: (id: string) => void;
  onKey?: (event: KeyboardEvent) => void;
}

export function Rows(props: Props) {
  const { run, lines, whole, zoom, selected, following, onFollow, onZoom, onSelect } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtual(scroller, lines.length, ROW_HEIGHT);
  const items = virtualizer.getVirtualItems();
  const onScreen = items.flatMap(({ index }) => lines[index]!.branch ?? []);
  const { filter } = props;
  const { matches, terms = NO_TERMS } = filter ?? {};
  const sightings = useSightings(run.head.id, onScreen, virtualizer.isScrolling, filter);
  const previewOf = usePreviews(run.head.id, onScreen, virtualizer.isScrolling);
  const scores = useScores(run.head.id);
  const range = zoom ?? whole;
  const height = virtualizer.scrollRect?.height;

  const selectedAt = useMemo(
    () => lines.findIndex((line) => line.text === undefined && line.branch === selected),
    [lines, selected],
  );
  const filtered = [filter?.words, filter?.only, filter?.searching];
  useAnchor(scroller, lines, selectedAt, [run, matches]);
  useInView(scroller, selectedAt, [selected?.row.id, height, ...filtered]);

  const lastTop = useRef(0);
  useLayoutEffect(() => {
    if (!following) return;
    scroller.current!.scrollTop = scroller.current!.scrollHeight;
    lastTop.current = scroller.current!.scrollTop;
  }, [following, lines.length, height]);
  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    const atEnd = scrollHeight - scrollTop - clientHeight < 2;
    if (scrollTop < lastTop.current && !atEnd) onFollow?.(false);
    if (scrollTop > lastTop.current && atEnd && !selected) onFollow?.(true);
    lastTop.current = scrollTop;
  };

  const onWheel = (event: WheelEvent) => {
    const axis = scroller.current!.parentElement!.querySelector(".axis")!.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) {
      const about = Math.min(1, Math.max(0, (event.clientX - axis.left) / axis.width));
      onZoom(zoomed(range, whole, Math.exp(event.deltaY / 200), about));
    } else if (zoom && Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      const shift = (event.deltaX / axis.width) * (zoom[1] - zoom[0]);
      onZoom(zoomed([zoom[0] + shift, zoom[1] + shift], whole, 1));
    } else return;
    event.preventDefault();
  };

  const hover = useRef(0);
  const onHover = ({ row }: Branch) => {
    clearTimeout(hover.current);
    if (row === selected?.row || virtualizer.isScrolling) return;
    hover.current = setTimeout(() => prefetch(detailPath(run.head.id, row.id), row), HOVER_MS);
  };

  return (
    <div class={run.head.timed ? "rows" : "rows untimed"} onWheel={onWheel}>
      <div class="row heading" aria-hidden="true">
        <span class="number">#</span>
        <span />
        <span class="label">Span</span>
        <span class="figure time">Time</span>
        <span class="figure tokens">Tokens</span>
        <span class="figure cost">Cost</span>
        <Axis range={range} origin={whole[0]} onZoom={onZoom} />
      </div>
      <div
        ref={scroller}
        class="scroller"
        role="tree"
        aria-label="Timeline"
        aria-activedescendant={
          items.some(({ index }) => index === selectedAt) ? `row-${selected!.row.id}` : undefined
        }
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={props.onKey}
      >
        <div style={{ height: `${lines.length * ROW_HEIGHT}px` }}>
          {items.map(({ index, start }) => {
            const line = lines[index]!;
            const shared = { top: start, range, onSelect };
            if (line.text !== undefined) {
              const { key, branch, text, time } = line;
              return (
                <Terms.Provider key={key} value={terms}>
                  <TextRow
                    inside={branch}
                    depth={line.depth}
                    hue={run.tree.hue(branch?.row.agent)}
                    text={text}
                    time={time}
                    {...shared}
                  />
                </Terms.Provider>
              );
            }
            const { branch } = line;
            const dimmed = !!matches && !matches(branch);
            return (
              <Terms.Provider key={branch.row.id} value={dimmed ? NO_TERMS : terms}>
                <SpanRow
                  branch={branch}
                  tree={run.tree}
                  depth={line.depth}
                  now={branch.row.status === "running" ? run.now() : whole[1]}
                  preview={previewOf(branch.row)}
                  sighting={sightings.get(branch.row)}
                  scores={scores.filter(({ span }) => span === branch.row.id)}
                  selected={branch === selected}
                  folded={props.folded.has(branch.row.id)}
                  dimmed={dimmed}
                  onFold={props.onFold}
                  onHover={onHover}
                  {...shared}
                />
              </Terms.Provider>
            );
          })}
        </div>
      </div>
    </div>
  );
}
