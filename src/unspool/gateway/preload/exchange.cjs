// One HTTP exchange, whichever client carries it. The program sends the request itself, with its
// own address, key, proxy and certificates, and the gateway gets a copy.
"use strict";

const { encoded } = require("./encode.cjs");
const { shielded } = require("./hooks.cjs");
const { settings, ask, bodies, refusal, send, sendValues } = require("./link.cjs");
const { servingLibraries } = require("./modules.cjs");
const { restored } = require("./restore.cjs");
const { current } = require("./spans.cjs");

/** The hosts whose connections need no other notice. */
const seenHosts = new Set();
let count = 0;

class Exchange {
  id = `request ${++count}`;
  keepsBody = true;
  #size = 0;
  #isSent = false;
  #isClosed = false;
  #wasLeftOpen = false; // The recorded program ended without the rest of this answer.

  /** @param {string} method @param {URL} url @param {() => Record<string, unknown>} headers */
  constructor(method, url, headers) {
    const span = current();
    const hooks = servingLibraries().filter(
      (name) => !(span?.seen.hasOwnTools && span.seen.framework === name),
    );
    const request = {
      type: "request",
      id: this.id,
      parent: span?.id,
      method,
      url: url.href,
      hooks,
    };
    this.describe = () => ({ ...request, headers: headers() });
    seenHosts.add(url.hostname);
    bodies.set(this.id, () => (this.keepsBody = false));
  }

  /** While recording. The first call counts, and one with no body says that it cannot be read.
   * @param {Uint8Array} [body] */
  sent(body) {
    if (!this.#isSent) shielded(() => sendValues(this.describe(), body));
    this.#isSent = true;
  }

  /** In a replay. Gives `live`, or else the `status`, `headers` and `pieces` to answer with.
   * @param {Uint8Array | undefined} body @param {boolean} canChange @param {AbortSignal | null} [signal] */
  async answer(body, canChange, signal) {
    this.#isSent = true;
    const answer = this.#checked(await ask({ ...this.describe(), canChange }, body, signal));
    this.#wasLeftOpen = answer.leftOpen;
    return answer;
  }

  /** The program has read all of a served answer. This fails as the recorded one then did.
   * @param {AbortSignal | null} [signal] */
  async finishServed(signal) {
    const message = { type: "finish", id: this.id, mayGoUnanswered: this.#wasLeftOpen };
    this.#checked(await ask(message, undefined, signal));
    this.close();
  }

  /** @param {any} reply */
  #checked(reply) {
    if (reply.refused) throw refusal(reply.refused);
    if (reply.thrown) throw restored(reply.thrown, []);
    return reply;
  }

  /** @param {number} status @param {Record<string, unknown>} headers @param {boolean} decoded */
  respond(status, headers, decoded) {
    this.sent();
    send({ type: "response", id: this.id, status, headers, decoded });
  }

  /** In a replay, wait for this before the program gets the piece: it may ask for a new tool.
   * @param {Uint8Array} piece */
  feed(piece) {
    // The piece that passes the limit is sent too, so that the gateway marks the body as cut.
    if (!this.keepsBody || this.#isClosed || this.#size > settings.max_body_bytes) return;
    this.#size += piece.length;
    const message = { type: "data", id: this.id };
    if (settings.replays) return ask(message, piece).then((reply) => this.#checked(reply));
    send(message, piece);
  }

  /** The first call counts. With neither `error` nor `exhausted`, the program has let go.
   * @param {{error?: unknown, exhausted?: boolean}} [how] */
  close({ error, exhausted } = {}) {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.sent();
    bodies.delete(this.id);
    shielded(() => {
      const thrown = error === undefined ? error : encoded(error);
      send({ type: "close", id: this.id, thrown, exhausted });
    });
  }
}

/** @param {Uint8Array} body */
function unlessTooLarge(body) {
  return body.length > settings.max_body_bytes ? undefined : body;
}

module.exports = { Exchange, seenHosts, unlessTooLarge };
