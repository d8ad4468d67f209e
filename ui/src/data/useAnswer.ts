import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, request, RETRY_MS } from "./source";

export interface Answer<T> {
  data?: T;
  error?: ApiError;
  /** The data is that of an earlier path, kept on screen while the new one loads. */
  stale: boolean;
  /** The path that the data answers. */
  path?: string;
}

let prefetched: { path: string; revision: unknown; answer: Promise<unknown> } | null = null;

/** Start loading what the pointer rests on, for the `useAnswer` that a click would bring. */
export function prefetch(path: string, revision: unknown) {
  prefetched = { path, revision, answer: request(path) };
  prefetched.answer.catch(() => {});
}

function load<T>(path: string, revision: unknown): Promise<T> {
  const early = prefetched;
  if (early?.path !== path || early.revision !== revision) return request(path);
  prefetched = null;
  return early.answer as Promise<T>;
}

/** Run `task` on demand, never two at once; demands made meanwhile cause one more run. */
export function oneAtATime(task: () => Promise<void>, restMs = 0): () => Promise<void> {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      await task();
      if (restMs) await new Promise((done) => setTimeout(done, restMs));
    }
    busy = false;
  };
}

/** The answer at an API path, asked again when `revision` changes, at most every `restMs`. */
export function useAnswer<T>(path: string | null, revision?: unknown, restMs = 100): Answer<T> {
  const [got, setGot] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const refresh = useRef(() => {});
  const latest = useRef(revision);
  latest.current = revision;

  useLayoutEffect(() => {
    let wanted = true;
    refresh.current = oneAtATime(async () => {
      if (path === null || !wanted) return;
      try {
        const data = await load<T>(path, latest.current);
        if (wanted) setGot({ path, data });
      } catch (thrown) {
        const error = thrown as ApiError;
        if (error.passing) setTimeout(() => wanted && refresh.current(), RETRY_MS);
        // Without a server, what is on screen is still the best there is.
        const keep = (old: typeof got) => error.passing && old.path === path && !!old.data;
        if (wanted) setGot((old) => (keep(old) ? old : { path, error }));
      }
    }, restMs);
    return () => void (wanted = false);
  }, [path]);
  useLayoutEffect(() => void refresh.current(), [path, revision]);

  if (path === null) return { stale: false };
  const stale = got.path !== path;
  return { data: got.data, error: stale ? undefined : got.error, stale, path: got.path };
}
