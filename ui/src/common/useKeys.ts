import { useLayoutEffect, useRef } from "preact/hooks";

const TYPING = "input:not([type=checkbox]), select, textarea, dialog";

/** Page-wide keys, which rest while somebody is typing. */
export function useKeys(keys: Record<string, () => unknown>) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      const command = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
      if (!action || event.defaultPrevented || event.metaKey || command) return;
      if ((event.target as Element).closest?.(TYPING)) return;
      // Arrows belong to the panel that has the focus, which may scroll or pan with them.
      const arrow = /^(Arrow|Page|Home|End)/.test(event.key);
      if (arrow && (event.target as Element).closest?.("aside, .canvas")) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
