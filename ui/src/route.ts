/** The address holds the whole view, so reload, Back and a pasted link restore it. */

import { signal } from "@preact/signals";
import { query } from "./data/source";

export type Params = Record<string, string | null | undefined>;

/** In a notebook's frame the page has no address of its own, so the view is only kept here. */
const inline = location.protocol === "about:";

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** What tells this entry of the browser's history from others with the same address. */
function historyEntry(): number {
  if (inline) return 0;
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  return history.state.entry;
}

export const paramsOf = (search = ""): Params => Object.fromEntries(new URLSearchParams(search));

function read(hash = location.hash) {
  const [, path = "", search] = /^#?\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  const [page = "", id = ""] = path.split("/");
  return { path, page, id: decoded(id), params: paramsOf(search), entry: historyEntry() };
}

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

export function go(hash: string, replace = false) {
  if (hash === location.hash) return;
  if (!inline && replace) history.replaceState(history.state, "", hash);
  else if (!inline) history.pushState(null, "", hash);
  route.value = read(hash);
}

if (inline) {
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a[href^='#']");
    if (!link) return;
    event.preventDefault();
    go(link.getAttribute("href")!);
  });
}

/** The present address with some parameters changed; null removes one. */
export const hrefWith = (changes: Params) =>
  `#/${route.value.path}${query({ ...route.value.params, ...changes })}`;

export const setParams = (changes: Params, replace = false) => go(hrefWith(changes), replace);

export const runHref = (id: string, params: Params = {}) =>
  `#/runs/${encodeURIComponent(id)}${query(params)}`;

export const evalHref = (id: string, params: Params = {}) =>
  `#/evals/${encodeURIComponent(id)}${query(params)}`;

export const groupHref = (group: string) => `#/groups/${encodeURIComponent(group)}`;

/** The runs of this page's query that also match `terms`. */
export function runsHref(terms: string, sort?: string): string {
  const { q, status, since } = route.value.params;
  return `#/${query({ q: `${q ?? ""} ${terms}`.trim(), status, since, sort })}`;
}
