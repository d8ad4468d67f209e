// Spans, and which of them the running code is in.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { shown } = require("./encode.cjs");
const { shielded, withoutOurFrames } = require("./hooks.cjs");
const { sendValues } = require("./link.cjs");

/** @type {AsyncLocalStorage<Span>} */
const storage = new AsyncLocalStorage();

class Span {
  id = require("node:crypto").randomBytes(8).toString("hex");
  isEnded = false;
  isTaped = false;
  isLive = false;
  mayHaveWritten = false;
  /** @type {Span | undefined} The agent that has taken over from this one. */
  next;

  /** It is not reported until `begin`.
   * @param {import("./types").Seen} seen @param {Span} [parent] */
  constructor(seen, parent = current()) {
    this.seen = seen;
    this.parent = parent;
  }

  get description() {
    const { framework, kind, name, input, attrs, turns } = this.seen;
    const place = { id: this.id, parent: this.parent?.id };
    return { ...place, kind, name, turns, input: shown(input), attrs: { framework, ...attrs } };
  }

  begin() {
    shielded(() => sendValues({ type: "start", ...this.description }));
    for (const token of this.seen.resumes ?? []) this.note("resume", { token });
    return this;
  }

  /** @returns {Span[]} This one and those above it, nearest first. */
  upwards() {
    return [this, ...(this.parent?.upwards() ?? [])];
  }

  /** Whether a replay serves this one or one above it whole.
   * @returns {boolean} */
  get isInTool() {
    return this.isTaped || Boolean(this.parent?.isInTool);
  }

  /** @template T @param {() => T} work */
  run(work) {
    return storage.run(this, work);
  }

  /** @param {string} kind @param {unknown} data */
  note(kind, data) {
    shielded(() => sendValues({ type: "note", id: this.id, kind, data: shown(data) }));
  }

  /** The first call counts.
   * @param {import("./types").Outcome} outcome */
  end({ output, error, status, attrs, pauses = [] }) {
    if (this.isEnded) return;
    for (const pause of pauses) this.note("pause", pause);
    this.isEnded = true;
    shielded(() => {
      const values = { output: shown(output), error: status ? undefined : shown(error) };
      sendValues({ type: "end", id: this.id, status, attrs, ...values });
    });
  }

  /** @param {any} error @returns {import("./types").Outcome} */
  failure(error) {
    const status = error?.name === "AbortError" ? "cancelled" : this.seen.statusOf?.(error);
    return { error: withoutOurFrames(error) ?? String(error), status };
  }
}

/** The nearest span that has not ended. */
function current() {
  let span = storage.getStore();
  while (span?.isEnded) span = span.next ?? span.parent;
  return span;
}

/** Runs `work` in a new span, which ends with it.
 * @param {import("./types").Seen} seen @param {() => any} work
 * @param {(result: any, span: Span) => import("./types").Outcome} outcomeOf @param {Span} [parent] */
async function traced(seen, work, outcomeOf, parent) {
  const span = new Span(seen, parent).begin();
  try {
    const result = await span.run(work);
    span.end(shielded(() => outcomeOf(result, span)) ?? {});
    return result;
  } catch (error) {
    span.end(span.failure(error));
    throw error;
  }
}

module.exports = { Span, current, traced };
