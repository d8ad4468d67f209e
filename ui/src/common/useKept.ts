/** What Back brings back besides the address: how much was unfolded, and how far one scrolled. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { route } from "../route";

const kept = new Map<string, unknown>();
const keyOf = (name: string) => `${route.value.entry} ${name}`;

export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const key = keyOf(name);
  const [value, setValue] = useState(kept.has(key) ? (kept.get(key) as T) : initial);
  kept.set(key, value);
  return [value, setValue];
}

/** Scrolls back once the content is `ready`. Gives whether there is a place to go back to. */
export function useKeptScroll(scroller: RefObject<HTMLElement | null>, ready: boolean): boolean {
  const key = keyOf("scroll");
  const [place] = useState(kept.get(key) as number | undefined);
  const restored = useRef(false);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!ready || !box) return;
    if (!restored.current && place !== undefined) box.scrollTop = place;
    restored.current = true;
    const save = () => kept.set(key, box.scrollTop);
    save();
    // A click may leave the page before the event of the scroll that led to it.
    for (const type of ["scroll", "click"]) box.addEventListener(type, save, true);
    return () => ["scroll", "click"].forEach((type) => box.removeEventListener(type, save, true));
  }, [ready, key]);
  return place !== undefined;
}
