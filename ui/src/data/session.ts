/** Who is looking, and what they may do. */

import { effect, signal } from "@preact/signals";
import { withSecret } from "./secret";
import { needsSignIn, offlineRun, request, RETRY_MS } from "./source";
import type { Session } from "./types";

export const session = signal<Session | null>(null);

let asked = 0;

/** The effect below asks again when the secret changes, and only the latest answer counts. */
async function ask() {
  const number = ++asked;
  try {
    const found = await request<Session>("session", withSecret());
    if (number === asked) session.value = found;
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
