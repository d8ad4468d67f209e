/** The JSON of the HTTP API. docs/inspector.md describes it; views/pages/ builds it. */

export type Status =
  "running" | "ok" | "failed" | "warning" | "paused" | "cancelled" | "interrupted";

export type ReplayStatus = "faithful" | "forked" | "diverged" | null;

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
  first_input: string | null;
  replay_status: ReplayStatus;
}

export interface RunHead extends RunSummary {
  replay_status: ReplayStatus;
  exit_code: number | null;
  signal: string | null;
  error: ErrorInfo | null;
  origin: string | null;
  problems: string[];
  /** False where the source gave only an order, such as a transcript. */
  timed: boolean;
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
  /** A tool as it was described to the model that asked for it. */
  tool?: ToolSpec | null;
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
  pause: string | null;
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

export interface GraphNode {
  id: string;
  name: string;
  kind: string;
  parent: string | null;
  count: number;
  failures: number;
  status: Status | null;
  spans: string[];
}

export interface GraphEdge {
  source: string;
  target: string;
  kind: string;
  conditional: boolean;
  count: number;
}

export interface Graph {
  nodes: GraphNode[];
  edges: GraphEdge[];
  span_nodes: Record<string, string>;
}

export interface Signal {
  rule: string;
  span: string | null;
  message: string;
}

export interface Explanation {
  status: Status;
  verdict: string;
  span: string | null;
  checks: { question: string; answer: string; spans: string[] }[];
  signals: Signal[];
  hints: Signal[];
}

export interface Step {
  span: string;
  row: number;
  depth: number;
  kind: string;
  name: string;
  status: Status;
  duration_s: number | null;
  preview: string;
}

export interface Difference {
  a: { span: string } | null;
  b: { span: string } | null;
  description: string;
  before: string | null;
  after: string | null;
  count: number;
}

export interface Comparison {
  a: string;
  b: string;
  runs: RunSummary[];
  same: boolean;
  summary: string;
  changes: Difference[];
  aligned: [Step | null, Step | null][];
  matched: number;
  reordered: number;
  totals: Record<string, { a?: number | null; b?: number | null; change?: number | null }>;
}

export interface StatsRow {
  by: string;
  key: string;
  count: number;
  errors: number;
  error_rate: number | null;
  latency: { p50_s: number | null; p95_s: number | null };
  model_calls: number;
  tool_calls: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  calls_without_price: number;
}

export interface Stats {
  replays: number;
  runs: number;
  total: StatsRow;
  rows: StatsRow[];
}
