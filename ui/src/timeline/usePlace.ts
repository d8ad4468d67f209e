/** Keeps one's place among the lines: the selection comes into view, and new rows move nothing. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LiveRun } from "../data/useRun";
import type { Line } from "./lines";
import { ROW_HEIGHT } from "./Row";

type Scroller = RefObject<HTMLElement | null>;

const keyOf = (line: Line) => (line.text === undefined ? line.branch.row.id : line.key);

/** Scrolls to the line `at` whenever one of `occasions` changes. */
export function useInView(scroller: Scroller, at: number, occasions: unknown[]) {
  useLayoutEffect(() => {
    const box = scroller.current!;
    const [top, view] = [at * ROW_HEIGHT, box.clientHeight];
    const overshoot =
      Math.min(0, top - box.scrollTop) || Math.max(0, top + ROW_HEIGHT - view - box.scrollTop);
    if (at < 0 || !overshoot) return;
    box.scrollTop =
      Math.abs(overshoot) > 2 * ROW_HEIGHT ? top - view / 2 : box.scrollTop + overshoot;
  }, [at < 0, ...occasions]);
}

/**
 * When one of `news` brings lines, the selected one stays where it is on screen, or else the first.
 * A browser does that by itself, but not for rows that are placed by hand.
 */
export function useAnchor(
  scroller: Scroller,
  lines: Line[],
  selectedAt: number,
  news: [LiveRun, ...unknown[]],
) {
  const before = useRef({ lines, selectedAt });
  useLayoutEffect(() => {
    const [box, old] = [scroller.current!, before.current];
    const below = old.selectedAt * ROW_HEIGHT - box.scrollTop;
    const seen = old.selectedAt >= 0 && below > -ROW_HEIGHT && below < box.clientHeight;
    const was = seen ? old.selectedAt : Math.floor(box.scrollTop / ROW_HEIGHT);
    if (!old.lines[was] || (!seen && !box.scrollTop)) return;
    const key = keyOf(old.lines[was]);
    const is = lines.findIndex((line) => keyOf(line) === key);
    if (is >= 0 && is !== was) box.scrollTop += (is - was) * ROW_HEIGHT;
  }, news);
  useLayoutEffect(() => void (before.current = { lines, selectedAt }));
}
