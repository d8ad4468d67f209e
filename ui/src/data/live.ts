/**
 * One event stream for the whole page. It only says what changed; listeners then ask for what they
 * lack. Every topic is announced on connecting, so a lost connection leaves no gap.
 */

import { effect, signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { needsSignIn, offlineRun, request } from "./source";

export const RUN_LIST = "runs";
const RETRY_MS = 700;
const PATIENCE_MS = 10_000;

export const disconnected = signal(false);

const listeners = new Map<string, Set<() => void>>();
let stream: EventSource | null = null;
let timer = 0;

function connect() {
  stream?.close();
  // Browsers allow six connections to a host, so background tabs give theirs up.
  if (offlineRun || document.hidden || needsSignIn.value || !listeners.size) return;
  const topics = new URLSearchParams([...listeners.keys()].map((topic) => ["topic", topic]));
  stream = new EventSource(`api/live?${topics}`);
  // A server that is stopping may take a connection and never answer.
  const opening = stream;
  setTimeout(() => opening.readyState === EventSource.CONNECTING && connect(), PATIENCE_MS);
  stream.onopen = () => (disconnected.value = false);
  stream.onmessage = ({ data }) => listeners.get(JSON.parse(data).topic)?.forEach((call) => call());
  stream.onerror = () => {
    stream?.close();
    disconnected.value = true;
    // A stream does not tell why it failed; a request finds out whether the token was revoked.
    request("session").catch(() => {});
    connectIn(RETRY_MS);
  };
}

function connectIn(ms: number) {
  clearTimeout(timer);
  timer = setTimeout(connect, ms);
}

document.addEventListener("visibilitychange", () => connectIn(0));
effect(() => void (needsSignIn.value || connectIn(0)));

export function listen(topic: string, listener: () => void): () => void {
  const group = listeners.get(topic) ?? new Set();
  if (!group.size) connectIn(0);
  listeners.set(topic, group.add(listener));
  return () => {
    group.delete(listener);
    if (group.size) return;
    listeners.delete(topic);
    connectIn(0);
  };
}

/** A number that grows whenever one of the topics changes. */
export function useChanges(topics: string[]): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const stops = topics.map((topic) => listen(topic, () => setCount((n) => n + 1)));
    return () => stops.forEach((stop) => stop());
  }, [topics.join()]);
  return count;
}
