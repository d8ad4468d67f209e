/** The address holds the whole view, so reload, Back and a pasted link restore it. */

import { signal } from "@preact/signals";
import { query } from "./data/source";

type Params = Record<string, string | null | undefined>;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function read() {
  const [, path = "", search] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [page = "", id = ""] = path.split("/");
  const params: Params = Object.fromEntries(new URLSearchParams(search));
  return { path, page, id: decoded(id), params };
}

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

export function go(hash: string, replace = false) {
  if (hash === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  route.value = read();
}

/** The present address with some parameters changed; null removes one. */
export const hrefWith = (changes: Params) =>
  `#/${route.value.path}${query({ ...route.value.params, ...changes })}`;

export const setParams = (changes: Params, replace = false) => go(hrefWith(changes), replace);

export const runHref = (id: string, params: Params = {}) =>
  `#/runs/${encodeURIComponent(id)}${query(params)}`;

export const groupHref = (group: string) => `#/groups/${encodeURIComponent(group)}`;
