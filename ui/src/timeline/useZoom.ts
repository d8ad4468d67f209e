import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { route, setParams } from "../route";
import type { Range } from "./Axis";

/** A browser refuses to change the address as often as a wheel turns. */
const SETTLE_MS = 120;

function read(text: string | null | undefined, origin: number): Range | null {
  const [from = NaN, to = NaN] = (text ?? "").split("_").map(Number);
  return to - from >= 5e-5 && to < 1e9 ? [origin + from, origin + to] : null;
}

/**
 * The zoom of the time axis. The address has it as seconds after `origin`: `zoom=1.5_2`.
 * When another span is `selected`, it is `moved` to that, unless the address has changed it too.
 */
export function useZoom(
  origin: number,
  selected: string | undefined,
  moved: (zoom: Range) => Range | null,
): [Range | null, (zoom: Range | null) => void] {
  const stated = route.value.params.zoom;
  const [zoom, setZoom] = useState(read(stated, origin));
  const text = zoom?.map((time) => +(time - origin).toFixed(5)).join("_");
  useLayoutEffect(() => void (stated !== text && setZoom(read(stated, origin))), [stated]);
  const before = useRef({ selected, stated });
  useLayoutEffect(() => {
    const isNew = before.current.selected !== selected && before.current.stated === stated;
    if (zoom && isNew) setZoom(moved(zoom));
    before.current = { selected, stated };
  }, [selected, stated]);
  useEffect(() => {
    if (stated === text) return;
    const timer = setTimeout(() => setParams({ zoom: text }, true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return [zoom, setZoom];
}
