import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useReducer, useState } from "preact/hooks";

function useRedraw(): () => void {
  const [, redraw] = useReducer<number, void>((n) => n + 1, 0);
  return redraw;
}

const TICK_MS = 200;
const ticking = new Set<() => void>();
let clock = 0;

/** Redraw regularly while something is running, so that its time grows. All share one frame. */
export function useTicks(active: boolean) {
  const redraw = useRedraw();
  useEffect(() => {
    if (!active) return;
    if (!ticking.size) clock = setInterval(() => ticking.forEach((tick) => tick()), TICK_MS);
    ticking.add(redraw);
    return () => {
      ticking.delete(redraw);
      if (!ticking.size) clearInterval(clock);
    };
  }, [active]);
}

export function useTitle(title: string | undefined) {
  useEffect(() => void (document.title = title ? `${title} · unspool` : "unspool"), [title]);
}

/** Which of many rows of one height are on screen. */
export function useVirtual(scroller: RefObject<HTMLElement | null>, count: number, height: number) {
  const redraw = useRedraw();
  const options = {
    count,
    overscan: 6,
    initialRect: { width: innerWidth, height: innerHeight },
    estimateSize: () => height,
    getScrollElement: () => scroller.current,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw(),
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLElement, Element>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), []);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}

/** Follow the pointer from a press until it is released. */
export function drag(move: (event: PointerEvent) => void, done?: (event: PointerEvent) => void) {
  const stop = new AbortController();
  const release = (event: PointerEvent) => {
    stop.abort();
    done?.(event);
  };
  addEventListener("pointermove", move, { signal: stop.signal });
  addEventListener("pointerup", release, { signal: stop.signal });
  addEventListener("pointercancel", release, { signal: stop.signal });
}

/** The value once it has stopped changing, so that not every key asks the server. */
export function useSettled<T>(value: T, ms = 150): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
