/** Where answers come from: the server, or the table inside a single file. */

import { signal } from "@preact/signals";
import { parse } from "./json";
import { type Packed, unpack } from "./unpack";

const embedded = document.getElementById("unspool-data")?.textContent;
const packed: Packed | null = embedded ? JSON.parse(embedded) : null;

/** The id of the one run in a single file; null when there is a server. */
export const offlineRun = packed?.run ?? null;
export const needsSignIn = signal(false);

export class ApiError extends Error {
  constructor(
    message: string,
    readonly hint: string | null = null,
    readonly status = 0,
  ) {
    super(message);
  }

  /** Whether asking again may help: the server is away, or its store is. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

export function query(params: Record<string, string | null | undefined>): string {
  const given = Object.entries(params).filter((pair): pair is [string, string] => !!pair[1]);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const RETRY_MS = 1000;

export const runPath = (run: string) => `runs/${encodeURIComponent(run)}`;

export async function request<T>(path: string, init?: RequestInit): Promise<T> {
  if (packed) {
    const index = packed.answers[decodeURIComponent(`${path}`.replace(/\+/g, " "))];
    if (index === undefined) throw new ApiError("this file does not hold that", null, 404);
    return unpack(packed.table, index) as T;
  }
  const response = await fetch(`api/${path}`, init).catch(() => {
    throw new ApiError("the server does not answer", "is `unspool serve` still running?");
  });
  // Only these answers hold recorded values; the others are parsed the faster way.
  const recorded = /^runs(\?|\/[^/]+\/(detail|events|snapshots))/.test(path);
  if (response.ok) return recorded ? parse(await response.text()) : response.json();
  if (response.status === 401) needsSignIn.value = true;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(
    body.error ?? `the server answered ${response.status}`,
    body.hint,
    response.status,
  );
}
