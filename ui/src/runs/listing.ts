/** From the parameters of a list's address to those of the API, and to its runs. */

import { query } from "../data/source";
import type { ListedRun } from "../data/types";
import { type Params, runHref } from "../route";

export const filterOf = ({ q, status, since }: Params) => ({ query: q?.trim(), status, since });

export const orderOf = ({ sort, order }: Params) => ({ sort, order });

/** A run at its best match, knowing its place in the list so that one can step on from it. */
export function placeHref(run: ListedRun, list: Params, index: number, view?: string | null) {
  const place = { list: query(list).slice(1), at: `${index + 1}` };
  return runHref(run.id, { span: run.match?.span, view, ...place });
}
