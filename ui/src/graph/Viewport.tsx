/** A surface that pans and zooms. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { drag } from "../common/hooks";
import type { Box } from "./layout";

const MARGIN = 16;
const SMALLEST_FIT = 0.45;
const PAN_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};

interface Props {
  label: string;
  content: Box;
  /** The view is fitted to the content whenever this changes. */
  fitOn: unknown;
  /** Brought into view when it changes. */
  focus: Box | undefined;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Viewport({ label, content, fitOn, focus, tools, children }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ x: 0, y: 0, scale: 1 });
  const size = () => element.current!.getBoundingClientRect();

  const fit = (smallest: number) => {
    const { width, height } = size();
    const room = Math.min(
      (width - 2 * MARGIN) / content.width,
      (height - 2 * MARGIN) / content.height,
    );
    const scale = Math.max(smallest, Math.min(1.1, room));
    const place = (length: number, centre: number, extent: number) =>
      Math.max(MARGIN, (length - extent * scale) / 2) - (centre - extent / 2) * scale;
    setView({
      x: place(width, content.x, content.width),
      y: place(height, content.y, content.height),
      scale,
    });
  };
  const move = (next: (old: typeof view) => typeof view) => {
    moved.current = true;
    setView(next);
  };
  const zoom = (factor: number, x = size().width / 2, y = size().height / 2) =>
    move((old) => {
      const scale = Math.min(3, Math.max(0.05, old.scale * factor));
      const by = scale / old.scale;
      return { x: x - (x - old.x) * by, y: y - (y - old.y) * by, scale };
    });
  const pan = (dx: number, dy: number) => move((old) => ({ ...old, x: old.x + dx, y: old.y + dy }));

  const reveal = () => {
    if (!focus) return;
    const { width, height } = size();
    setView((old) => {
      const scale = Math.min(old.scale, width / focus.width, height / focus.height);
      const inside = (offset: number, centre: number, extent: number, length: number) => {
        const [at, half] = [offset + centre * scale, (extent * scale) / 2];
        const hidden = at - half < 0 || at + half > length || scale !== old.scale;
        return hidden ? length / 2 - centre * scale : offset;
      };
      return {
        x: inside(old.x, focus.x, focus.width, width),
        y: inside(old.y, focus.y, focus.height, height),
        scale,
      };
    });
  };

  // Until somebody moves the view, it makes room for what no longer fits.
  const moved = useRef(false);
  const makeRoom = useRef(() => {});
  makeRoom.current = () => {
    const { width, height } = size();
    const sticksOut = (offset: number, centre: number, extent: number, length: number) =>
      Math.abs(offset + centre * view.scale - length / 2) + (extent * view.scale) / 2 > length / 2;
    const hidden =
      sticksOut(view.x, content.x, content.width, width) ||
      sticksOut(view.y, content.y, content.height, height);
    if (!hidden || moved.current) return;
    fit(SMALLEST_FIT);
    reveal();
  };
  useLayoutEffect(() => makeRoom.current(), [content.width, content.height]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => makeRoom.current());
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    moved.current = false;
    fit(SMALLEST_FIT);
  }, [fitOn]);
  useLayoutEffect(reveal, [fitOn, focus?.x, focus?.y, focus?.width, focus?.height]);

  return (
    <div class="canvas" ref={element}>
      <svg
        role="group"
        aria-label={label}
        tabIndex={0}
        onPointerDown={(press) => {
          const start = view;
          drag(({ clientX, clientY }) =>
            move(() => ({
              ...start,
              x: start.x + clientX - press.clientX,
              y: start.y + clientY - press.clientY,
            })),
          );
        }}
        onWheel={(event) => {
          event.preventDefault();
          const { left, top } = size();
          if (!event.ctrlKey && !event.metaKey) pan(-event.deltaX, -event.deltaY);
          else zoom(Math.exp(-event.deltaY / 200), event.clientX - left, event.clientY - top);
        }}
        onKeyDown={({ key }) => PAN_KEYS[key] && pan(...PAN_KEYS[key])}
      >
        <g transform={`translate(${view.x} ${view.y}) scale(${view.scale})`}>{children}</g>
      </svg>
      <div class="canvas-tools">
        {tools}
        <IconButton icon="plus" label="Enlarge the graph" onClick={() => zoom(1.25)} />
        <IconButton icon="minus" label="Shrink the graph" onClick={() => zoom(0.8)} />
        <IconButton icon="fit" label="Fit the graph" onClick={() => fit(0.05)} />
      </div>
    </div>
  );
}
