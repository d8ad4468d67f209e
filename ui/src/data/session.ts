/** Who is looking, and what they may do. */

import { effect, signal } from "@preact/signals";
import { needsSignIn, offlineRun, request, RETRY_MS } from "./source";
import type { Session } from "./types";

export const session = signal<Session | null>(null);

async function ask() {
  try {
    session.value = await request<Session>("session");
  } catch {
    if (!needsSignIn.peek()) setTimeout(ask, RETRY_MS);
  }
}

effect(() => {
  if (needsSignIn.value) session.value = null;
  else if (!offlineRun) void ask();
});

/** Loading the page anew leaves nothing of the runs in its memory. */
export async function signOut() {
  await request("session", { method: "DELETE" });
  location.reload();
}
