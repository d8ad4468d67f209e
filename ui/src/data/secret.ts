/** What lets this browser experiment. It comes in the link that the inspector has printed. */

import { effect, signal } from "@preact/signals";
import { route, setParams } from "../route";

const KEY = "unspool.secret";

function stored(): string {
  try {
    return localStorage.getItem(KEY) ?? "";
  } catch {
    return "";
  }
}

const secret = signal(stored());
addEventListener("storage", ({ key }) => key === KEY && (secret.value = stored()));

// It leaves the address at once, so that no link that is passed on holds it.
effect(() => {
  const given = route.value.params.secret;
  if (!given) return;
  secret.value = given.replace(/[^\w-]/g, "");
  setParams({ secret: null }, true);
  try {
    localStorage.setItem(KEY, secret.peek());
  } catch {
    // It then lasts as long as the page.
  }
});

export const withSecret = (init: RequestInit = {}): RequestInit => ({
  ...init,
  headers: { "unspool-secret": secret.value },
});
