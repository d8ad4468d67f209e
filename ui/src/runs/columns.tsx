/** The columns that the list of runs can have, and the choice among them. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useTicks } from "../common/hooks";
import { Phrase } from "../common/states";
import { exact } from "../data/json";
import type { ListedRun, StoreFacts } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { asText, atLeast, cost, count, duration, moment, seconds, shortId } from "../format";
import { runColumns } from "../preferences";
import { route, setParams } from "../route";

export interface Column {
  title: string;
  /** Class names, which also give its width. */
  look: string;
  sort?: string;
  /** Whether it sums the run's model calls. */
  ofCalls?: boolean;
  cell: (run: ListedRun, trouble?: string | null) => ComponentChildren;
  whole?: (run: ListedRun, trouble?: string | null) => string | null | undefined;
}

function Elapsed({ run }: { run: ListedRun }) {
  const running = run.status === "running";
  useTicks(running);
  const took = running ? Math.max(0, Date.now() / 1000 - seconds(run.started)) : run.duration_s;
  return <>{duration(took)}</>;
}

const BUILT_IN = new Map<string, Column>(
  Object.entries({
    input: {
      title: "Input",
      look: "w-text optional",
      cell: (run) => run.first_input,
      whole: (run) => run.first_input,
    },
    signal: {
      title: "First signal",
      look: "w-text signal",
      cell: (_, trouble) => trouble && <Phrase text={trouble} />,
      whole: (_, trouble) => trouble,
    },
    id: { title: "Id", look: "w-id muted optional", cell: (run) => <code>{shortId(run.id)}</code> },
    started: {
      title: "Started",
      look: "figure w-wide muted",
      sort: "started",
      cell: (run) => moment(run.started),
      whole: (run) => run.started,
    },
    duration: {
      title: "Duration",
      look: "figure w-figure",
      sort: "duration",
      cell: (run) => <Elapsed run={run} />,
    },
    spans: { title: "Spans", look: "figure w-figure", cell: (run) => count(run.totals.spans) },
    tokens: {
      title: "Tokens",
      look: "figure w-wide",
      sort: "tokens",
      ofCalls: true,
      cell: ({ totals }) =>
        totals.input_tokens === null
          ? "–"
          : atLeast(totals.input_tokens, totals.calls_without_usage) +
            `${count(totals.input_tokens)} → ${count(totals.output_tokens)}`,
    },
    cost: {
      title: "Cost",
      look: "figure w-cost",
      sort: "cost",
      ofCalls: true,
      cell: ({ totals }) =>
        atLeast(totals.cost_usd, totals.calls_without_price) + cost(totals.cost_usd),
    },
  } satisfies Record<string, Column>),
);
const USUAL = "input,signal,id,started,duration,tokens,cost";

export const isLabel = (key: string) => /^(meta|score)\../s.test(key);
export const labelName = (key: string) => key.slice(key.indexOf(".") + 1);

function labelColumn(key: string): Column {
  const name = labelName(key);
  const text = (run: ListedRun) => {
    const values = key.startsWith("meta.") ? run.meta : run.scores;
    return Object.hasOwn(values, name) ? asText(exact(values, name)) : null;
  };
  return { title: name, look: "w-wide label", sort: key, cell: text, whole: text };
}

/** The keys in the address, or else those last chosen. The sorted column is always among them. */
function chosenKeys(): string[] {
  const { columns, sort } = route.value.params;
  const stated = (columns ?? runColumns.value ?? USUAL).split(",");
  const keys = new Set([...stated.map((key) => key.replaceAll("%2C", ",")), sort ?? ""]);
  const known = [...BUILT_IN.keys()].filter((key) => keys.has(key));
  // Metadata and scores stand between the texts and the figures.
  const texts = known.filter((key) => BUILT_IN.get(key)!.look.includes("w-text")).length;
  return known.toSpliced(texts, 0, ...[...keys].filter(isLabel));
}

export const chosenColumns = () => chosenKeys().map((key) => BUILT_IN.get(key) ?? labelColumn(key));

export function ColumnChoice() {
  const [open, setOpen] = useState(false);
  const labels = useAnswer<StoreFacts>(open ? "store" : null).data?.keys ?? [];
  const chosen = chosenKeys();
  const toggle = (key: string) => {
    const keys = chosen.includes(key) ? chosen.filter((one) => one !== key) : [...chosen, key];
    runColumns.value = keys.map((one) => one.replaceAll(",", "%2C")).join() || "none";
    const unsorted = route.value.params.sort === key ? { sort: null, order: null } : {};
    setParams({ columns: runColumns.value, ...unsorted }, true);
  };
  const onFocusOut = ({ currentTarget, relatedTarget }: FocusEvent) =>
    setOpen((currentTarget as Element).contains(relatedTarget as Node));
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !open) return;
    event.preventDefault();
    setOpen(false);
  };
  return (
    <div class="dropdown" onFocusOut={open ? onFocusOut : undefined} onKeyDown={onKeyDown}>
      <button aria-expanded={open} onClick={() => setOpen(!open)}>
        Columns
      </button>
      {open && (
        <div class="menu" role="group" aria-label="Columns" tabIndex={-1}>
          {[...new Set([...BUILT_IN.keys(), ...labels, ...chosen])].map((key) => (
            <label key={key}>
              <input type="checkbox" checked={chosen.includes(key)} onChange={() => toggle(key)} />
              {BUILT_IN.get(key)?.title ?? labelName(key)}
              <span class="about">
                {isLabel(key) && (key.startsWith("meta.") ? "metadata" : "score")}
              </span>
            </label>
          ))}
        </div>
      )}
    </div>
  );
}
