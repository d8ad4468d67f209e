import { useState } from "preact/hooks";
import type { StatsRow } from "../data/types";
import { atLeast } from "../format";
import { ERRORS, figureHref, type Measure } from "./Ranking";

const DAY_MS = 86_400_000;
const FEWEST_DAYS = 7;
const MOST_DAYS = 90;

type Series = [name: string, look: string, value: (row: StatsRow) => number | null];

interface Props {
  title: string;
  /** Newest first; each key is a date in UTC. */
  rows: StatsRow[];
  /** Drawn one over the other, so the largest comes first. */
  series: Series[];
  scale: (value: number | null) => string;
  measure?: Measure;
  /** How many calls a day's figure leaves out. */
  lacking?: (row: StatsRow) => number;
}

/** Every day up to the newest, those without a run too. */
function calendar(rows: StatsRow[]): string[] {
  const [last, first] = [Date.parse(rows[0]!.key), Date.parse(rows.at(-1)!.key)];
  const length = Math.min(MOST_DAYS, Math.max(FEWEST_DAYS, (last - first) / DAY_MS + 1));
  return Array.from({ length }, (_, i) =>
    new Date(last - (length - 1 - i) * DAY_MS).toISOString().slice(0, 10),
  );
}

const dayName = (day: string) =>
  new Date(day).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

export function DayChart({ title, rows, series, scale, measure, lacking }: Props) {
  const [pointed, setPointed] = useState<string | null>(null);
  const days = calendar(rows);
  const byDay = new Map(rows.filter(({ key }) => key >= days[0]!).map((row) => [row.key, row]));
  const valueOf = (day: string, [, , value]: Series) =>
    byDay.has(day) ? value(byDay.get(day)!) : null;
  const top = Math.max(...days.map((day) => valueOf(day, series[0]!) ?? 0));
  const read = pointed ?? days.at(-1)!;
  const figure = (day: string, one: Series) => {
    const [row, value] = [byDay.get(day), valueOf(day, one)];
    return atLeast(value, row && lacking ? lacking(row) : 0) + scale(value);
  };
  const spoken = (day: string, some: Series[]) =>
    `${dayName(day)}: ${some.map((one) => `${one[0]} ${figure(day, one)}`).join(", ")}`;
  return (
    <section class="chart" aria-label={`${title} by day`}>
      <div class="section-head">
        <h2>{title} by day</h2>
        <span class="spacer" />
        <span class="muted">{dayName(read)}</span>
        {series.map((one) => (
          <span class={`swatch ${one[1]}`}>
            {series.length > 1 && one[0]} <b>{figure(read, one)}</b>
          </span>
        ))}
      </div>
      <div class="plot" onPointerLeave={() => setPointed(null)}>
        <span class="ceiling">{scale(top)}</span>
        {days.map((day) => {
          const row = byDay.get(day);
          const point = () => setPointed(day);
          return (
            <span class="day" onPointerEnter={point} onFocusIn={point}>
              {row && <a href={figureHref(row, measure)} aria-label={spoken(day, series)} />}
              {series.map((one) => {
                const value = valueOf(day, one);
                if (!row || !value) return null;
                const bar = {
                  class: `column ${one[1]}`,
                  style: { height: `${(value / top) * 100}%` },
                };
                return one[1] === "failed" ? (
                  <a {...bar} href={figureHref(row, ERRORS)} aria-label={spoken(day, [one])} />
                ) : (
                  <span {...bar} />
                );
              })}
            </span>
          );
        })}
      </div>
      <div class="dates">
        <span>{dayName(days[0]!)}</span>
        <span>{dayName(days.at(-1)!)} (UTC)</span>
      </div>
    </section>
  );
}
