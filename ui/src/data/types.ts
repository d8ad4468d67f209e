/** The JSON of the HTTP API. docs/inspector.md describes it; views/pages/ builds it. */

export type Status =
  "running" | "ok" | "failed" | "warning" | "paused" | "cancelled" | "interrupted";

export interface Totals {
  spans: number;
  model_calls: number;
  tool_calls: number;
  tool_errors: number;
  handoffs: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cached_tokens: number | null;
  cost_usd: number | null;
  calls_without_usage: number;
  calls_without_price: number;
}

export interface ErrorInfo {
  type: string;
  message: string;
  traceback: string | null;
  where: string | null;
  causes: string[];
}

export interface RunSummary {
  id: string;
  name: string;
  groups: string[];
  status: Status;
  started: string;
  duration_s: number | null;
  totals: Totals;
  meta: Record<string, unknown>;
  replay_of: string | null;
}

export interface ListedRun extends RunSummary {
  first_error: string | null;
}

export interface RunHead extends RunSummary {
  exit_code: number | null;
  signal: string | null;
  error: ErrorInfo | null;
  origin: string | null;
  problems: string[];
  has_snapshot: boolean;
  texts: [time: number, text: string][];
}

/** A span without its payloads. Absent fields are unknown or empty. */
export interface Row {
  id: string;
  parent?: string;
  kind: string;
  name: string;
  status: Status;
  started: number;
  ended?: number;
  origin?: string;
  agent?: string;
  hop?: number;
  error?: string;
  input_tokens?: number;
  output_tokens?: number;
  cost_usd?: number;
  marks?: string[];
  texts?: [time: number, text: string][];
  preview?: string;
}

export interface Outline {
  run: RunHead;
  rows: Row[];
  /** Whether `rows` is every row, or only those changed since the cursor that was sent. */
  whole: boolean;
  cursor: string;
  now: number;
}

export interface Part {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
  is_error?: boolean;
  url?: string;
  media_type?: string;
}

export interface Message {
  role: string;
  parts: Part[];
}

export interface ToolSpec {
  name: string;
  description?: string;
  parameters?: unknown;
  hosted?: boolean;
}

export interface Conversation {
  messages: Message[];
  reply: Message[];
  /** Positions of the messages that the previous call was not sent; null on a first call. */
  new: number[] | null;
  tools: ToolSpec[];
  settings: Record<string, unknown>;
}

export interface ModelFacts {
  name: string | null;
  provider: string | null;
  streamed: boolean;
  first_token_s: number | null;
  finish_reason: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cached_tokens: number | null;
  cache_write_tokens: number | null;
  reasoning_tokens: number | null;
  usage_missing: string | null;
  cost_usd: number | null;
}

/** The fields of a note are whatever the program passed, so none can be relied on. */
export interface Note {
  kind: string;
  time: string;
  [field: string]: unknown;
}

export interface Change {
  path: unknown;
  op: string;
  before?: unknown;
  after?: unknown;
}

export interface Artifact {
  name: string;
  size: number;
  kept: boolean;
}

/** What the panel shows of a span, or of the run itself. */
export interface Detail {
  span: string | null;
  error: ErrorInfo | null;
  input?: unknown;
  output?: unknown;
  attrs: Record<string, unknown>;
  notes: Note[];
  model?: ModelFacts;
  conversation?: Conversation;
  totals: Totals;
  state: Record<string, unknown>;
  artifacts: Artifact[];
  snapshot: number | null;
  context: Note | null;
  commands: Record<string, string>;
  model_s?: number;
  tool_s?: number;
}

export interface Snapshot {
  nodes: { id: string; name: string; kind: string; data: unknown }[];
  edges: { source: string; target: string; label: string }[];
}

export interface Turn {
  run: string;
  spans: string[];
  user: string | null;
  reply: string | null;
  error: string | null;
  status: Status;
  started: string;
  duration_s: number | null;
}

export interface Hit {
  run: string;
  span: string | null;
  kind: string;
  name: string;
  status: Status;
  snippet: string;
  run_name: string;
}
