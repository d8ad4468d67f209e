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

/** Redraw regularly while something is running, so that its time grows. */
export function useTicks(active: boolean, everyMs: number) {
  const redraw = useRedraw();
  useEffect(() => {
    if (!active) return;
    const timer = setInterval(redraw, everyMs);
    return () => clearInterval(timer);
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
    overscan: 12,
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
