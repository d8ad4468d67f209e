/** The query and order of the list that was last looked at, which stay when the page changes. */

import { effect } from "@preact/signals";
import { query } from "../data/source";
import { remembered } from "../preferences";
import { type Params, paramsOf, route } from "../route";

const LIST_PAGES = ["", "problems", "overview"];

const last = remembered<Params>("list", {}, "sessionStorage");

/** A run that was opened from the list has it in its own address. */
function statedList(): Params | undefined {
  const { page, id, params } = route.value;
  if (LIST_PAGES.includes(page) || (page === "runs" && !id)) return params;
  return params.at ? paramsOf(params.list ?? "") : undefined;
}

effect(() => {
  const stated = statedList();
  if (stated) last.value = stated;
});

export function listHref(page: string): string {
  const { q, status, since, sort, order } = last.value;
  return `#/${page}${query({ q, status, since, sort, order })}`;
}
