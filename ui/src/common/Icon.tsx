import type { Status } from "../data/types";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

const PATHS: Record<string, string> = {
  logo: "M7 7.5a1 1 0 0 1 2 0 2.5 2.5 0 0 1-5 0 4 4 0 0 1 8 0M7 13.5h8M7 13.5a6 6 0 0 1-6-6",
  ok: "m3.5 8.5 3 3 6-7",
  failed: `${CIRCLE}M5.8 5.8l4.4 4.4m0-4.4-4.4 4.4`,
  warning: "M8 2.2 1.7 13.3h12.6ZM8 6.5v3M8 11.4v.1",
  guessed: `${CIRCLE}M6.2 6.3a1.8 1.8 0 1 1 2.7 1.6c-.6.3-.9.7-.9 1.3M8 11.3v.1`,
  running: "M14 8a6 6 0 1 1-6-6",
  paused: `${CIRCLE}M6.4 5.8v4.4M9.6 5.8v4.4`,
  cancelled: `${CIRCLE}M3.7 12.3l8.6-8.6`,
  interrupted: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8Z",
  workflow: "M2 2.5h5v4H2ZM9 9.5h5v4H9ZM4.5 6.5v5H9",
  agent: "M3 5.5h10v8H3ZM8 5.5v-3M6 8.5v1.5M10 8.5v1.5M1 9.5h2M13 9.5h2",
  step: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM1.5 8h4M10.5 8h4",
  model: "M8 1.5 9.7 6.3 14.5 8 9.7 9.7 8 14.5 6.3 9.7 1.5 8 6.3 6.3Z",
  tool: "M13.8 4.7a3.6 3.6 0 0 1-4.9 4.1l-4.6 4.7a1.3 1.3 0 0 1-1.8-1.8l4.7-4.6a3.6 3.6 0 0 1 4.1-4.9L9.5 4.5l2 2Z",
  handoff: "M2 12.5V10a4 4 0 0 1 4-4h8M11 3l3 3-3 3",
  guardrail: "M8 1.8 2.8 3.8v4c0 3 2.2 5.3 5.2 6.4 3-1.1 5.2-3.4 5.2-6.4v-4Z",
  retrieval: "M3 4c0-2.6 10-2.6 10 0s-10 2.6-10 0v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0",
  mcp: "M6 1.5v3M10 1.5v3M4 4.5h8V7a4 4 0 0 1-8 0ZM8 11v3.5",
  command: "M1.5 2.5h13v11h-13ZM4.5 6l2.2 2-2.2 2M8.5 10.5h3",
  custom: "M8 2.5 13.5 8 8 13.5 2.5 8Z",
  text: "M2 3h12v8H7l-3 2.5V11H2Z",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.3 10.3 14 14",
  copy: "M5.5 5.5h8v8h-8ZM10.5 3.5v-1h-8v8h1",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  right: "m6 3.5 4.5 4.5L6 12.5",
  left: "M10 3.5 5.5 8l4.5 4.5",
  down: "m3.5 6 4.5 4.5L12.5 6",
  up: "M3.5 10 8 5.5l4.5 4.5",
  http: `${CIRCLE}M1.75 8h12.5M8 1.75c-3.4 3.4-3.4 9.1 0 12.5 3.4-3.4 3.4-9.1 0-12.5`,
  good: "M5 7.2 7.6 2c1.3 0 1.9.9 1.7 2L9 6.3h3.6c.9 0 1.5.8 1.3 1.6l-1.1 4.5c-.2.7-.7 1.1-1.4 1.1H2V7.2h3v6.3",
  bad: "M5 8.8 7.6 14c1.3 0 1.9-.9 1.7-2L9 9.7h3.6c.9 0 1.5-.8 1.3-1.6l-1.1-4.5c-.2-.7-.7-1.1-1.4-1.1H2v6.3h3V2.5",
  edit: "m10.5 2.5 3 3-8 8h-3v-3ZM9 4l3 3",
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  close: "m4 4 8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  fold: "m4.5 2.5 3.5 3.5 3.5-3.5M4.5 13.5 8 10l3.5 3.5",
  unfold: "M4.5 6 8 2.5 11.5 6M4.5 10 8 13.5l3.5-3.5",
  light:
    "M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6ZM8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  dark: "M13.5 9.5a6 6 0 1 1-7-7 5 5 0 0 0 7 7Z",
  keys: "M1.5 4h13v8h-13ZM4 6.7h.1M6.7 6.7h.1M9.3 6.7h.1M12 6.7h.1M5.5 9.5h5",
};

export const iconPath = (name: string) => PATHS[Object.hasOwn(PATHS, name) ? name : "custom"];

export function Icon({ name }: { name: string }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={iconPath(name)} />
    </svg>
  );
}

type Shown = Status | "guessed";
const wordsOf = (status: Shown) => (status === "guessed" ? "seems to have failed" : status);

export function StatusIcon({ status }: { status: Shown }) {
  const words = wordsOf(status);
  return (
    <span class={`status ${status}`} role="img" aria-label={words} title={words}>
      <Icon name={status} />
    </span>
  );
}

export function StatusBadge({ status }: { status: Shown }) {
  return (
    <span class={`status badge ${status}`}>
      <Icon name={status} />
      {wordsOf(status)}
    </span>
  );
}
