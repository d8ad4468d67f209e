/** Any JSON value as a tree that draws only what is unfolded. */

import { useContext, useMemo, useState } from "preact/hooks";
import { exact, parse, parsesExactly, stringify } from "../data/json";
import { clip, count, plural } from "../format";
import { IconButton } from "./controls";
import { Icon } from "./Icon";
import { Expanded, LongText } from "./Text";

const PAGE = 50;
const FEW_LINES = 24;
const MOST_LINES = 5000;
const LONGEST_JSON_TEXT = 200_000;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

const isNested = (value: unknown): value is object =>
  Array.isArray(value) ? value.length > 0 : isObject(value) && Object.keys(value).length > 0;

/** Tools often take and give JSON as text. It is unfolded, unless that would lose something. */
function unquoted(value: unknown): unknown {
  if (typeof value !== "string" || value.length > LONGEST_JSON_TEXT) return value;
  if (!/^\s*[[{]/.test(value) || !parsesExactly(value)) return value;
  try {
    const parsed = parse(value);
    const keyRepeats = quotesIn(stringify(parsed)) < quotesIn(value);
    return keyRepeats ? value : parsed;
  } catch {
    return value;
  }
}

const quotesIn = (json: string) => json.replace(/\\./g, "").split('"').length;

/** How many levels of a value fit in so many lines; Infinity if all do. It gives up early. */
function levelsWithin(value: object, lines: number): number {
  for (let level = [value], depth = 0; level.length; depth++) {
    const items = level.flatMap((one) => Object.values(one).slice(0, lines + 1));
    if ((lines -= items.length) < 0) return depth;
    level = items.filter(isNested);
  }
  return Infinity;
}

export function Value({ value, open = 3 }: { value: unknown; open?: number }) {
  const tree = useMemo(() => unquoted(value), [value]);
  const [verbatim, setVerbatim] = useState(false);
  const [asked, setAsked] = useState(false);
  const expanded = useContext(Expanded) || asked;
  if (!isNested(tree)) {
    const isText = typeof value === "string" && value;
    return <div class="value">{isText ? <LongText text={value} /> : <Leaf value={value} />}</div>;
  }
  const small = levelsWithin(tree, FEW_LINES) === Infinity;
  const levels = expanded ? Math.max(open, levelsWithin(tree, MOST_LINES) - 1) : open;
  return (
    <div class="value">
      <span class="value-tools">
        {tree !== value && (
          <IconButton
            icon="code"
            label="Show the text as it was sent"
            aria-pressed={verbatim}
            onClick={() => setVerbatim(!verbatim)}
          />
        )}
        {!small && (
          <IconButton
            icon={asked ? "fold" : "unfold"}
            label={asked ? "Collapse this value" : "Expand this value"}
            onClick={() => setAsked(!asked)}
          />
        )}
      </span>
      <Expanded.Provider value={expanded}>
        {verbatim ? (
          <LongText text={value as string} />
        ) : (
          <Entries key={expanded} of={tree} open={small ? FEW_LINES : levels} />
        )}
      </Expanded.Provider>
    </div>
  );
}

function Leaf({ value }: { value: unknown }) {
  if (typeof value !== "string") return <span class="literal">{JSON.stringify(value)}</span>;
  return (
    <span class="string">
      <LongText text={value} preview={600} />
    </span>
  );
}

function Entries({ of, open }: { of: object; open: number }) {
  const expanded = useContext(Expanded);
  const [limit, setLimit] = useState(expanded ? MOST_LINES : PAGE);
  const keys = Array.isArray(of) ? null : Object.keys(of);
  const length = keys?.length ?? (of as unknown[]).length;
  // Wide values open less deep, so that the rows drawn at first stay few.
  const below = expanded || length <= 8 ? open - 1 : length > 20 ? 0 : Math.min(1, open - 1);
  return (
    <>
      {Array.from({ length: Math.min(length, limit) }, (_, i) => keys?.[i] ?? `${i}`).map((key) => (
        <Entry key={key} name={key} value={exact(of, key)} open={below} />
      ))}
      {length > limit && (
        <span class="more">
          {count(length - limit)} more
          <button onClick={() => setLimit(limit + PAGE * 10)}>Show more</button>
        </span>
      )}
    </>
  );
}

function gist(value: object): string {
  if (Array.isArray(value)) return `[${plural(value.length, "item")}]`;
  return `{${clip(Object.keys(value).slice(0, 12).join(", "), 48)}}`;
}

function Entry({ name, value, open }: { name: string; value: unknown; open: number }) {
  const [unfolded, setUnfolded] = useState(open > 0);
  const key = <span class="key">{clip(name, 200)}:</span>;
  if (!isNested(value)) {
    return (
      <div class="entry">
        {key} <Leaf value={value} />
      </div>
    );
  }
  return (
    <div>
      <button class="entry" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
        <Icon name={unfolded ? "down" : "right"} />
        {key} {!unfolded && <span class="muted">{gist(value)}</span>}
      </button>
      {unfolded && (
        <div class="nested">
          <Entries of={value} open={open} />
        </div>
      )}
    </div>
  );
}
