/** What the launcher says: `Link` in calls/http/gateway_link.py. */
export interface Settings {
  base: string;
  socket: string;
  replays: boolean;
  drops_upload: boolean;
  keeps_seeds: boolean;
  seeds: Record<string, string>;
  classes: string[];
  option: string;
  pointed: Record<string, { before: string | null; now: string }>;
  points_all: boolean;
  max_body_bytes: number;
}

/** `proceed` calls the original, with the same arguments or with those that it is given. */
export type Hook = (proceed: (args?: any[]) => any, args: any[], self: any) => any;

export interface Library {
  name: string;
  files: RegExp;
  /** By a function that one of the files declares, or `Class.prototype.method`. */
  hooks: Record<string, Hook>;
  /** The hooks without which its tools cannot be served. */
  serves?: string[];
}

export interface Seen {
  framework: string;
  kind: string;
  name: string;
  input?: unknown;
  attrs?: Record<string, unknown>;
  /** Each model call below it begins a turn. */
  turns?: boolean;
  /** The program runs some of this agent's tools by itself. */
  hasOwnTools?: boolean;
  /** The tokens of the pauses that it ends. */
  resumes?: string[];
  /** For an exception that is control flow. */
  statusOf?: (error: any) => string | undefined;
}

export interface SeenTool extends Seen {
  context?: unknown;
  signal?: AbortSignal;
  /** Objects of this run that a result may hold. A replay gives its own in their place. */
  known?: unknown[];
  /** Functions of the library's that the tool may call. A replay calls them in its place. */
  outlets?: Record<string, Function>;
  /** Of a generator, the last item is the result. */
  endsWithItem?: boolean;
}

/** It is given the `outlets` to hand to the tool. */
export type Work = (outlets: Record<string, Function>) => unknown;

export interface Outcome {
  output?: unknown;
  error?: unknown;
  status?: string;
  pauses?: { reason: string; payload: unknown; token: string }[];
  attrs?: Record<string, unknown>;
}

/** Plain JSON, and what that does not say: the path to a part, its type, and a detail or two. */
export interface Encoded {
  value: any;
  types: [(string | number)[], string, ...any[]][];
}

export type Exchange = InstanceType<typeof import("./exchange.cjs").Exchange>;
