/** A table of figures that sorts, and in which each figure leads to its runs. */

import { SortHeading } from "../common/controls";
import { useKept } from "../common/useKept";
import type { StatsRow } from "../data/types";
import { atLeast, cost, count, duration, percent } from "../format";
import { runsHref } from "../route";

const PAGE = 12;

export interface Measure {
  title: string;
  value: (row: StatsRow) => number | null;
  text: (row: StatsRow) => string;
  /** How its runs are sorted in the list. */
  sort?: string;
}

export const counted = (title: string): Measure => ({
  title,
  value: (row) => row.count,
  text: (row) => count(row.count),
});
export const COST: Measure = {
  title: "Cost",
  value: (row) => row.cost_usd,
  text: (row) => atLeast(row.cost_usd, row.calls_without_price) + cost(row.cost_usd),
  sort: "cost",
};
export const LATENCY: Measure = {
  title: "Time, p50 and p95",
  value: ({ latency }) => latency.p95_s,
  text: ({ latency }) => `${duration(latency.p50_s)} · ${duration(latency.p95_s)}`,
  sort: "duration",
};
export const ERRORS: Measure = {
  title: "Errors",
  value: (row) => row.errors,
  text: ({ by, errors, error_rate, guessed_errors }) => {
    const guessed = by === "tool" && guessed_errors ? `, ${count(guessed_errors)} guessed` : "";
    return errors ? `${count(errors)} (${percent(error_rate)}${guessed})` : "0";
  },
};
export const TOKENS: Measure = {
  title: "Tokens in and out",
  value: (row) => row.input_tokens,
  text: (row) =>
    atLeast(row.input_tokens, row.calls_without_usage) +
    `${count(row.input_tokens)} → ${count(row.output_tokens)}`,
  sort: "tokens",
};

export function figureHref(row: StatsRow, measure?: Measure): string | undefined {
  const terms = measure === ERRORS ? (row.errors ? row.errors_query : null) : row.query;
  return terms === null ? undefined : runsHref(terms, measure?.sort);
}

const worstBy = (rows: StatsRow[], value: Measure["value"]) =>
  rows.reduce((worst, row) => ((value(row) ?? 0) > (value(worst) ?? 0) ? row : worst));

interface Props {
  title: string;
  rows: StatsRow[];
  measures: Measure[];
  /** The measure by which it is sorted at first. */
  first: Measure;
}

export function Ranking({ title, rows, measures, first }: Props) {
  const [order, setOrder] = useKept(`order ${title}`, { by: first.title, ascending: false });
  const [limit, setLimit] = useKept(`limit ${title}`, PAGE);
  if (!rows.length) return null;

  const by = measures.find((measure) => measure.title === order.by);
  const way = order.ascending ? 1 : -1;
  const sorted = rows.toSorted((a, b) => {
    if (!by) return way * a.key.localeCompare(b.key, "en", { numeric: true });
    const [ours, theirs] = [by.value(a), by.value(b)];
    return ours === null || theirs === null
      ? +(ours === null) - +(theirs === null)
      : way * (ours - theirs);
  });
  const largest = measures.map(({ value }) => worstBy(rows, value));
  const worst = new Set([...largest, worstBy(rows, (row) => row.error_rate)]);
  const shown = sorted.filter((row, i) => i < limit || worst.has(row));

  const heading = (name: string) => {
    const active = order.by === name;
    const onSort = () =>
      setOrder({ by: name, ascending: active ? !order.ascending : name === title });
    return (
      <SortHeading {...{ active, onSort }} ascending={order.ascending}>
        {name}
      </SortHeading>
    );
  };
  return (
    <section class="ranking" aria-label={title}>
      <table>
        <thead>
          <tr>{[title, ...measures.map((measure) => measure.title)].map(heading)}</tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={row.key}>
              <th scope="row" title={row.key}>
                <a href={figureHref(row)}>{row.key}</a>
              </th>
              {measures.map((measure, i) => {
                const share = (measure.value(row) ?? 0) / (measure.value(largest[i]!) || 1);
                return (
                  <td>
                    <a class="measure" href={figureHref(row, measure)}>
                      {share > 0 && (
                        <span
                          class={measure === ERRORS ? "length failed" : "length"}
                          style={{ width: `${share * 45}%` }}
                        />
                      )}
                      {measure.text(row)}
                    </a>
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length < rows.length && (
        <span class="more">
          {count(rows.length - shown.length)} more. The largest of each column is always shown.
          <button onClick={() => setLimit(limit + PAGE * 8)}>Show more</button>
        </span>
      )}
    </section>
  );
}
