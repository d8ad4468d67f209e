import type { ComponentChildren } from "preact";
import { panelWidth } from "../preferences";
import { drag } from "./hooks";

const NARROWEST = 300;
const KEY_STEPS: Record<string, number> = { ArrowLeft: 24, ArrowRight: -24 };

/** The main view, with a resizable panel on its right. */
export function Split({
  panel,
  children,
}: {
  panel: ComponentChildren;
  children: ComponentChildren;
}) {
  const widest = Math.max(NARROWEST, innerWidth - 420);
  const clamp = (px: number) => Math.round(Math.max(NARROWEST, Math.min(widest, px)));
  const width = clamp(panelWidth.value ?? Math.min(640, innerWidth * 0.34));
  return (
    <div class="split" style={{ "--panel": `${width}px` }}>
      <div class="split-main">{children}</div>
      {panel && (
        <aside aria-label="Details">
          <div
            class="grip"
            role="separator"
            tabIndex={0}
            aria-label="Width of the details"
            aria-orientation="vertical"
            aria-valuemin={NARROWEST}
            aria-valuemax={widest}
            aria-valuenow={width}
            onPointerDown={(event) => {
              event.preventDefault();
              drag(({ clientX }) => (panelWidth.value = clamp(innerWidth - clientX)));
            }}
            onDblClick={() => (panelWidth.value = null)}
            onKeyDown={({ key }) => (panelWidth.value = clamp(width + (KEY_STEPS[key] ?? 0)))}
          />
          {panel}
        </aside>
      )}
    </div>
  );
}
