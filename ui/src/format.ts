/** Figures as text. An unknown figure is a dash, never 0. */

import { stringify } from "./data/json";

type Figure = number | null | undefined;
const UNKNOWN = "–";
const whole = new Intl.NumberFormat("en-US");
const cents = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});

export const count = (n: Figure) => (n == null ? UNKNOWN : whole.format(n));
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share: Figure) =>
  share == null ? UNKNOWN : `${+(share * 100).toFixed(share < 0.1 ? 1 : 0)}%`;
/** What stands before a sum that leaves out some calls. */
export const atLeast = (sum: Figure, lacking = 0) => (sum != null && lacking ? "≥ " : "");
export const shortId = (id: string) => id.slice(0, 8);
export const seconds = (iso: string) => Date.parse(iso) / 1000;

export function duration(s: Figure): string {
  if (s == null) return UNKNOWN;
  if (s < 0.001) return s > 0 ? "<1ms" : "0ms";
  if (s < 0.9995) return `${Math.round(s * 1000)}ms`;
  if (s < 59.95) return `${s.toFixed(1)}s`;
  const total = Math.round(s);
  if (total < 3600) return `${Math.floor(total / 60)}m ${total % 60}s`;
  return `${Math.floor(total / 3600)}h ${Math.floor(total / 60) % 60}m`;
}

/** As the terminal writes it. */
export function cost(usd: Figure): string {
  if (usd == null) return UNKNOWN;
  if (usd === 0) return "$0";
  if (usd < 0.00005) return "<$0.0001";
  return `$${usd >= 1 ? cents.format(usd) : usd.toFixed(4)}`;
}

/** For a chart's scale, whose steps must differ however small they are. */
export const costScale = (usd: Figure) =>
  usd && usd < 0.001 ? `$${usd.toFixed(8).replace(/\.?0+$/, "")}` : cost(usd);

export const replayWord = (status: string | null) =>
  status === "forked" ? "fork" : status === "diverged" ? "diverged replay" : "replay";

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function moment(iso: string): string {
  const date = new Date(iso);
  const today = new Date();
  const time = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === today.toDateString()) return time;
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString("en-US", { year, month: "short", day: "numeric" });
  return `${day}, ${time.slice(0, 5)}`;
}

/** Text as it is, anything else as JSON. */
export const asText = (value: unknown, indent?: number): string =>
  typeof value === "string" ? value : stringify(value, indent);

/** The start of a text, without splitting a character. */
export const head = (text: string, length: number) =>
  text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

export const clip = (text: string, length: number) =>
  text.length > length ? `${head(text, length - 1)}…` : text;

export const shellWord = (text: string) =>
  /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Failed tool calls, with those apart that only a result suggests. */
export function failures(totals: { tool_errors: number; guessed_errors: number }): string {
  const guessed = totals.guessed_errors;
  const seen = totals.tool_errors - guessed;
  const seem = `${count(guessed)} ${guessed === 1 ? "seems" : "seem"} to have failed`;
  return [seen && `${count(seen)} failed`, guessed && seem].filter(Boolean).join(", ");
}
