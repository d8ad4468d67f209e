// One call of a tool: taped while recording, and served in a replay.
"use strict";

const { encoded, shown } = require("./encode.cjs");
const { shielded } = require("./hooks.cjs");
const { settings, ask, refusal, send, sendAndWait, sendValues } = require("./link.cjs");
const { putBack, restored } = require("./restore.cjs");
const { Span } = require("./spans.cjs");
const { mayWriteUnseen, ownChangesNoted } = require("./writes.cjs");

/** @type {WeakMap<object, string>} Each run context is named after the first call that had it. */
const contextIds = new WeakMap();

class ToolCall extends Span {
  isTaped = true;
  /** @type {unknown[] | undefined} */
  #items;
  /** @type {string[]} */
  #lost = [];
  #hasRun = false;
  #input = "";
  /** @type {[string, unknown[]][]} */
  #calls = [];
  #noteExpiry = () => {
    const reason = shielded(() => shown(this.tool.signal?.reason));
    send({ type: "expired", id: this.id, reason });
  };

  /** @param {import("./types").SeenTool} seen */
  constructor(seen) {
    super(seen);
    this.tool = seen;
    this.context = (typeof seen.context === "object" && seen.context) || undefined;
  }

  /** @param {import("./types").Work} work */
  async call(work) {
    const noted = ownChangesNoted();
    if (noted) await noted;
    const message = shielded(() => {
      const context = this.context && encoded(this.context, "context");
      for (const [[field]] of context?.types.filter(([, type]) => type === "unwatched") ?? []) {
        this.#lost.push(`the context's ${field} is too large to watch, so no change to it is made`);
      }
      const { description } = this;
      this.#input = JSON.stringify(description.input);
      if (this.context && !contextIds.has(this.context)) contextIds.set(this.context, this.id);
      const contextId = this.context && contextIds.get(this.context);
      return { type: "tool", ...description, context, contextId };
    });
    if (!message) return work({});
    this.tool.signal?.addEventListener?.("abort", this.#noteExpiry);
    if (!settings.replays) sendValues(message);
    try {
      const answer = settings.replays ? await ask(message) : { live: true };
      this.#hasRun = Boolean(answer.live);
      this.isLive = settings.replays && this.#hasRun;
      /** @type {any} */
      const result = await (answer.live
        ? this.run(() => work(this.#outlets()))
        : this.run(() => this.#served(answer)));
      const isWork = this.tool.endsWithItem || result?.[Symbol.toStringTag] === "AsyncGenerator";
      if (isWork && result?.[Symbol.asyncIterator]) return this.#follow(result);
      await this.#finish({ output: result });
      return result;
    } catch (error) {
      await this.#finish(this.failure(error));
      throw error;
    }
  }

  /** @param {AsyncIterable<unknown>} iterable */
  async *#follow(iterable) {
    const [iterator, items] = [iterable[Symbol.asyncIterator](), /** @type {unknown[]} */ ([])];
    this.#items = items;
    try {
      for (;;) {
        const { done, value } = await this.run(() => iterator.next());
        if (done) {
          await this.#finish({ output: this.tool.endsWithItem ? items.at(-1) : value });
          return value;
        }
        items.push(value);
        yield value;
      }
    } catch (error) {
      await this.#finish(this.failure(error));
      throw error;
    } finally {
      if (!this.isEnded) {
        this.#finish({ status: "cancelled" });
        await iterator.return?.();
      }
    }
  }

  /** Those of `tool.outlets`, whose calls are kept. */
  #outlets() {
    const kept = Object.entries(this.tool.outlets ?? {}).map(([name, outlet]) => [
      name,
      (/** @type {unknown[]} */ ...args) => {
        this.#calls.push([name, args]);
        return outlet(...args);
      },
    ]);
    return Object.fromEntries(kept);
  }

  /** @param {any} answer */
  async #served(answer) {
    if (answer.refused) throw refusal(answer.refused);
    // What could not be made of the context is what the tool left alone.
    if (answer.paths) putBack(this.context, restored(answer.context, []), answer.paths);
    const { output, items, effects } = restored(answer.result, this.#lost, this.tool.known);
    if (effects?.input) putBack(this.tool.input, effects.input, [[]]);
    const outlets = new Map(Object.entries(this.#outlets()));
    for (const [name, args] of effects?.calls ?? []) await outlets.get(name)?.(...args);
    const end = () => {
      if (answer.thrown) throw restored(answer.thrown, this.#lost, this.tool.known);
      return output;
    };
    if (!items) return end();
    return (async function* () {
      yield* items;
      return end();
    })();
  }

  /** @param {import("./types").Outcome} outcome */
  #finish({ output, error, status }) {
    this.isEnded = true;
    this.tool.signal?.removeEventListener?.("abort", this.#noteExpiry);
    return shielded(() => {
      const { known, input } = this.tool;
      const effects = {
        ...(JSON.stringify(shown(input)) !== this.#input && { input }),
        ...(this.#calls.length && { calls: this.#calls }),
      };
      const given = { output, effects, ...(this.#items && { items: this.#items }) };
      const result = encoded(given, "result", known);
      const thrown = error === undefined ? error : encoded(error, "result", known);
      const context = this.context && encoded(this.context, "context");
      const values = { result, thrown, context, lost: this.#lost };
      const looks = this.#hasRun && (this.mayHaveWritten || mayWriteUnseen());
      const message = { type: "tool_end", id: this.id, status, looks, ...values };
      return looks ? sendAndWait(message) : sendValues(message);
    });
  }
}

/** Gives what `work` gives, or in a replay what it gave. That may be an async generator.
 * @param {import("./types").SeenTool} seen @param {import("./types").Work} work @returns {Promise<any>} */
function tool(seen, work) {
  return new ToolCall(seen).call(work);
}

module.exports = { tool };
