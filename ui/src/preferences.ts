/** Choices that outlive the page. Storage may be barred, as it is for some local files. */

import { effect, type Signal, signal } from "@preact/signals";

/** In `sessionStorage`, each of the browser's tabs has its own. */
export function remembered<T>(
  name: string,
  initial: T,
  storage: "localStorage" | "sessionStorage" = "localStorage",
): Signal<T> {
  const key = `unspool.${name}`;
  const choice = signal(initial);
  try {
    choice.value = JSON.parse(window[storage].getItem(key) ?? "null") ?? initial;
    choice.subscribe((value) => window[storage].setItem(key, JSON.stringify(value)));
  } catch {
    // The choice then lasts as long as the page.
  }
  return choice;
}

export const panelWidth = remembered<number | null>("panel-width", null);
export const asMarkdown = remembered("markdown", false);
export const runColumns = remembered<string | null>("columns", null);

const chosenTheme = remembered<"light" | "dark" | null>("theme", null);
const darkQuery = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(darkQuery.matches);
darkQuery.addEventListener("change", () => (systemIsDark.value = darkQuery.matches));

const systemTheme = () => (systemIsDark.value ? "dark" : "light");
export const theme = () => chosenTheme.value ?? systemTheme();

/** Switching back to the system's theme follows the system again. */
export function switchTheme() {
  const other = theme() === "dark" ? "light" : "dark";
  chosenTheme.value = other === systemTheme() ? null : other;
}

effect(() => void (document.documentElement.dataset.theme = theme()));
