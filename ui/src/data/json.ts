/** JSON as it was written. `JSON.parse` alone sorts number-like keys, and respells numbers. */

declare global {
  interface JSON {
    rawJSON?: (text: string) => unknown;
    isRawJSON?: (value: unknown) => boolean;
  }
}

const LONG_INTEGER = /^-?\d{16,}$/;
const NUMBER_KEY = /([{,]\s*")(\d+"\s*:)/g;
/** Before a number-like key, it keeps the key in its place. */
const HELD = "\0#";
const RESPELLED = /[:,[]\s*(-0\b|-?[\d.]{16}|-?\d+\.\d*0\b|-?[\d.]+[eE])/;

/** By object or list: how its numbers were written, where JavaScript writes them otherwise. */
const spellings = new WeakMap<object, Map<string, unknown>>();

/** `holder[key]` for showing: a number then has its own spelling. */
export const exact = (holder: object, key: string): unknown =>
  spellings.get(holder)?.get(key) ?? (holder as Record<string, unknown>)[key];

/** A value, and the same for showing. */
export type Item = [value: unknown, shown: unknown];

export const itemOf = (holder: object, key: string): Item => [
  (holder as Record<string, unknown>)[key],
  exact(holder, key),
];

function spelled<T extends object>(holder: T, items: Item[], keys?: string[]): T {
  const odd = items.flatMap(([value, shown], i): [string, unknown][] =>
    value === shown ? [] : [[keys?.[i] ?? `${i}`, shown]],
  );
  if (odd.length) spellings.set(holder, new Map(odd));
  return holder;
}

export const listFrom = (items: Item[]): unknown[] =>
  spelled(
    items.map(([value]) => value),
    items,
  );

export function objectFrom(keys: string[], items: Item[]): object {
  const plain = Object.fromEntries(keys.map((key, i) => [key, items[i]![0]]));
  const inOrder = Object.keys(plain).every((key, i) => key === keys[i]);
  const ownKeys = () => [...new Set(keys)];
  return spelled(inOrder ? plain : new Proxy(plain, { ownKeys }), items, keys);
}

function revive(this: object, key: string, value: unknown, { source = "" } = {}): unknown {
  if (typeof value === "number" && source && source !== `${value}`) {
    if (LONG_INTEGER.test(source)) return JSON.rawJSON!(source);
    spellings.set(this, (spellings.get(this) ?? new Map()).set(key, JSON.rawJSON!(source)));
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const keys = Object.keys(value);
  if (!keys.some((one) => one.startsWith(HELD))) return value;
  return objectFrom(
    keys.map((one) => (one.startsWith(HELD) ? one.slice(HELD.length) : one)),
    keys.map((one) => itemOf(value, one)),
  );
}

export function parse(text: string) {
  const held = text.replace(NUMBER_KEY, "$1\\u0000#$2");
  return held === text && !RESPELLED.test(text) ? JSON.parse(text) : JSON.parse(held, revive);
}

/** Whether `parse` can keep the numbers of this text in this browser. */
export const parsesExactly = (text: string) => !!JSON.rawJSON || !RESPELLED.test(text);

export const stringify = (value: unknown, indent?: number): string =>
  JSON.stringify(
    value,
    function (this: object, key) {
      return exact(this, key);
    },
    indent,
  ) ?? "";
