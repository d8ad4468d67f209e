/** Any JSON value as a tree that draws only what is unfolded. */

import { useMemo, useState } from "preact/hooks";
import { clip, count, plural } from "../format";
import { Icon } from "./Icon";
import { LongText } from "./Text";

const PAGE = 50;
const FEW_LINES = 24;
const LONGEST_JSON_TEXT = 200_000;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

const isNested = (value: unknown): value is object =>
  Array.isArray(value) ? value.length > 0 : isObject(value) && Object.keys(value).length > 0;

/** Tools often take and give JSON as text. It is unfolded unless that would round a number. */
function unquoted(value: unknown): unknown {
  if (typeof value !== "string" || value.length > LONGEST_JSON_TEXT) return value;
  if (!/^\s*[[{]/.test(value) || /\d{16}/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** Whether all of a value takes few lines. It gives up early, however large the value is. */
function isSmall(value: object): boolean {
  const found: unknown[] = [value];
  for (const one of found) {
    if (isNested(one)) found.push(...Object.values(one).slice(0, FEW_LINES));
    if (found.length > FEW_LINES) return false;
  }
  return true;
}

export function Value({ value, open = 3 }: { value: unknown; open?: number }) {
  const shown = useMemo(() => unquoted(value), [value]);
  return (
    <div class="value">
      {isNested(shown) ? (
        <Entries of={shown} open={isSmall(shown) ? FEW_LINES : open} />
      ) : typeof shown === "string" && shown ? (
        <LongText text={shown} />
      ) : (
        <Leaf value={shown} />
      )}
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
  const [limit, setLimit] = useState(PAGE);
  const keys = Array.isArray(of) ? null : Object.keys(of);
  const length = keys?.length ?? (of as unknown[]).length;
  // Wide values open less deep, so that the rows drawn at first stay few.
  const below = length > 20 ? 0 : length > 8 ? Math.min(1, open - 1) : open - 1;
  return (
    <>
      {Array.from({ length: Math.min(length, limit) }, (_, i) => keys?.[i] ?? `${i}`).map((key) => (
        <Entry key={key} name={key} value={(of as Record<string, unknown>)[key]} open={below} />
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
