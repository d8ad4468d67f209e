import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { drag } from "../common/hooks";
import { duration } from "../format";

/** A stretch of time, in Unix seconds. */
export type Range = readonly [from: number, to: number];

export const share = ([from, to]: Range, time: number) => (time - from) / (to - from);

/** `range` scaled about a point in it, and kept inside `whole`; null once it is all of that. */
export function zoomed(range: Range, whole: Range, factor: number, about = 0.5): Range | null {
  const length = Math.max(1e-4, (range[1] - range[0]) * factor);
  if (length >= whole[1] - whole[0]) return null;
  const pivot = range[0] + (range[1] - range[0]) * about;
  const from = Math.min(Math.max(whole[0], pivot - length * about), whole[1] - length);
  return [from, from + length];
}

/** `range` moved so that `bar` is in its middle, or starts in it if that is too long. */
function centred(range: Range, whole: Range, bar: Range): Range | null {
  const length = range[1] - range[0];
  const from = Math.min((bar[0] + bar[1] - length) / 2, bar[0] - length / 10);
  return zoomed([from, from + length], whole, 1);
}

/** `range`, moved only if it has nothing of `bar`. */
export const showing = (range: Range, whole: Range, bar: Range) =>
  bar[1] > range[0] && bar[0] < range[1] ? range : centred(range, whole, bar);

/** `range` scaled about the selected span's `bar`, or without one about its own middle. */
export function zoomedOn(range: Range, whole: Range, factor: number, bar?: Range): Range | null {
  const scaled = zoomed(range, whole, factor);
  if (!scaled || !bar) return scaled;
  const inside = bar[0] <= scaled[0] && bar[1] >= scaled[1];
  return inside ? scaled : centred(scaled, whole, bar);
}

function tickStep(length: number, room: number): number {
  const rough = length / Math.max(1, room);
  const clock = [15, 30, 60, 120, 300, 600, 1800, 3600].find((step) => step >= rough);
  if (rough > 10 && clock) return clock;
  const unit = rough > 3600 ? 3600 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(rough / unit));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

function tickText(offset: number, step: number): string {
  if (step >= 15) return offset ? duration(offset).replace(/ 0[sm]$|\.0(?=s)/, "") : "0";
  const text = offset < 1 ? `${+(offset * 1000).toFixed(2)}ms` : `${+offset.toFixed(5)}s`;
  return offset ? text : "0";
}

interface Props {
  range: Range;
  origin: number;
  onZoom: (range: Range | null) => void;
}

/** The time axis. Dragging across it zooms in; a double click zooms out. */
export function Axis({ range, origin, onZoom }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(200);
  const [brush, setBrush] = useState<Range | null>(null);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width));
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);

  const length = range[1] - range[0];
  const step = tickStep(length, width / 56);
  const ticks = [];
  for (let n = Math.ceil((range[0] - origin) / step); origin + n * step < range[1]; n++) {
    const at = share(range, origin + n * step);
    if ((1 - at) * width > 36) ticks.push({ at, text: tickText(n * step, step) });
  }

  const startBrush = (press: PointerEvent) => {
    const box = element.current!.getBoundingClientRect();
    const at = ({ clientX }: PointerEvent) =>
      Math.min(1, Math.max(0, (clientX - box.left) / box.width));
    const between = (event: PointerEvent): Range => [
      Math.min(at(press), at(event)),
      Math.max(at(press), at(event)),
    ];
    drag(
      (event) => setBrush(between(event)),
      (event) => {
        const [from, to] = between(event);
        setBrush(null);
        const wide = (to - from) * box.width > 4 && (to - from) * length > 1e-4;
        if (wide) onZoom([range[0] + from * length, range[0] + to * length]);
      },
    );
  };

  return (
    <div
      ref={element}
      class="track axis"
      title="Drag to zoom in, double-click to zoom out"
      onPointerDown={startBrush}
      onDblClick={() => onZoom(null)}
    >
      {ticks.map(({ at, text }) => (
        <span class="tick" style={{ left: `${at * 100}%` }}>
          {text}
        </span>
      ))}
      {brush && (
        <span
          class="brush"
          style={{ left: `${brush[0] * 100}%`, width: `${(brush[1] - brush[0]) * 100}%` }}
        />
      )}
    </div>
  );
}
