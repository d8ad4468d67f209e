/** Steps to the next run of the list from which this one was opened. */

import { IconButton } from "../common/controls";
import { useKeys } from "../common/useKeys";
import { query } from "../data/source";
import type { RunPage } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { count } from "../format";
import { go, paramsOf, route } from "../route";
import { filterOf, orderOf, placeHref } from "../runs/listing";

/** Runs come and go while one reads, so the run is looked for this far around its old place. */
const REACH = 25;

export function ListStepper({ run }: { run: string }) {
  const { params } = route.value;
  const list = paramsOf(params.list ?? "");
  const stated = Math.max(0, Number.parseInt(params.at!) - 1 || 0);
  const offset = Math.max(0, stated - REACH);
  const around = { offset: `${offset}`, limit: `${2 * REACH + 1}` };
  const { data } = useAnswer<RunPage>(
    `runs${query({ ...filterOf(list), ...orderOf(list), ...around })}`,
  );
  // A run that has left the list, as by getting a score, has its successor in its place.
  const found = data?.runs.findIndex(({ id }) => id === run) ?? -1;
  const at = found < 0 ? stated - offset : found;
  const step = (to: number) => {
    const other = data?.runs[to];
    return other && (() => go(placeHref(other, list, offset + to, params.view)));
  };
  const [previous, next] = [step(at - 1), step(found < 0 ? at : at + 1)];
  useKeys({ p: () => previous?.(), n: () => next?.() });

  if (!data) return null;
  return (
    <div class="stepper" role="group" aria-label="Runs of the list">
      <IconButton icon="up" label="Previous run (p)" disabled={!previous} onClick={previous} />
      <a href={`#/${query(list)}`} title={list.q ?? "All runs"}>
        {found < 0 ? "no longer among" : `run ${count(offset + at + 1)} of`} {count(data.count)}
      </a>
      <IconButton icon="down" label="Next run (n)" disabled={!next} onClick={next} />
    </div>
  );
}
