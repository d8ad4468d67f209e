// This thread's connection to the gateway. A recording tells it things; a replay also asks.
// A message is a line of JSON, and then `size` bytes.
"use strict";

const { createHash } = require("node:crypto");
const { writeSync } = require("node:fs");
const { Socket } = require("node:net");
const { basename } = require("node:path");
const { setTimeout } = require("node:timers");
const { threadId } = require("node:worker_threads");

const MAX_WAITING_BYTES = 2 ** 28;
const PATIENCE_MS = 5_000;
const PATIENCE_AT_EXIT_MS = 20_000;

/** @type {import("./types").Settings} */
const settings = JSON.parse(String(process.env.UNSPOOL_GATEWAY));
const address = JSON.parse(process.env.UNSPOOL_JOIN ?? "{}");
/** What tells this thread from the program's others, and is the same in a replay. */
const words = [...process.argv.slice(1).map((word) => basename(word)), threadId];
const thread = createHash("sha256").update(words.join(" ")).digest("hex").slice(0, 16);
// A test may replace these with fakes, or forbid connections.
const { now } = Date;
const { bigint: nanoseconds } = process.hrtime;
const { connect } = Socket.prototype;

/** @type {any} */
let socket;
/** @type {Buffer[]} */
const waiting = [];
/** @type {Map<number, (reply: any) => void>} */
const askers = new Map();
const holding = new Set(); // The questions for which the program has to stay.
/** @type {Map<string, () => void>} What to call when the gateway has no use for a body. */
const bodies = new Map();
let [waitingBytes, questions, variables] = [0, 0, ""];
let [isGone, isSlow, isExiting, willRetry] = [false, false, false, false];

function greet() {
  if (socket || isGone) return;
  try {
    // A Unix socket connects at once, so its descriptor can be written to before the next tick.
    socket = connect.call(new Socket(), /** @type {any} */ ({ path: settings.socket }));
    socket.unref().on("error", lose).on("close", lose);
    const replies = require("node:readline").createInterface({ input: socket });
    replies.on("line", onReply).on("error", lose);
    const { argv, versions } = process;
    const wall = (now() + 0.5) / 1e3;
    write({
      type: "hello",
      wall,
      thread,
      address,
      version: versions.node,
      argv,
      cwd: process.cwd(),
    });
  } catch {
    lose();
  }
}

function lose() {
  isGone = true;
  waiting.length = 0;
  socket?.destroy();
  for (const answer of askers.values()) answer({ refused: "the replay's gateway is gone" });
}

/** @param {string} line */
function onReply(line) {
  if (isGone) return;
  const reply = JSON.parse(line);
  if (reply.unwanted) bodies.get(reply.unwanted)?.();
  else askers.get(reply.question)?.(reply);
}

/** @param {Record<string, any>} message @param {Uint8Array} [payload] */
function write(message, payload) {
  const at = Number(nanoseconds()) / 1e9;
  const head = Buffer.from(`${JSON.stringify({ ...message, at, size: payload?.length })}\n`);
  waiting.push(payload ? Buffer.concat([head, payload]) : head);
  waitingBytes += head.length + (payload?.length ?? 0);
  flush();
}

/** Writes at once, so that a crash loses nothing. Only a program that is ending waits for room. */
function flush() {
  for (let waitedMs = 0; waiting.length;) {
    try {
      const written = writeSync(socket._handle.fd, waiting[0]);
      [waitingBytes, waitedMs] = [waitingBytes - written, 0];
      if (written < waiting[0].length) waiting[0] = waiting[0].subarray(written);
      else waiting.shift();
    } catch (/** @type {any} */ error) {
      const isFull = error.code === "EAGAIN" && waitingBytes < MAX_WAITING_BYTES;
      if (!isFull || waitedMs++ > PATIENCE_AT_EXIT_MS) return lose();
      if (!isExiting) return retrySoon();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function retrySoon() {
  if (willRetry) return;
  willRetry = true;
  setTimeout(() => {
    willRetry = false;
    flush();
  }, 1).unref();
}

/** @param {Record<string, any>} message @param {Uint8Array} [payload] */
function send(message, payload) {
  greet();
  if (!isGone) write(message, payload);
}

/** For a message with the program's own values: they may hold a secret that was loaded late.
 * @param {Record<string, any>} message @param {Uint8Array} [payload] */
function sendValues(message, payload) {
  if (variables !== (variables = JSON.stringify(process.env))) {
    send({ type: "variables", variables: process.env });
  }
  send(message, payload);
}

/** The reply has `refused` where the program must not go on.
 * @param {Record<string, any>} message @param {Uint8Array} [payload] @param {AbortSignal | null} [signal]
 * @returns {Promise<any>} */
function ask(message, payload, signal) {
  return new Promise((resolve, reject) => {
    const question = ++questions;
    const giveUp = () => settle(reject, signal?.reason);
    /** @param {(value: any) => void} how @param {any} value */
    function settle(how, value) {
      signal?.removeEventListener("abort", giveUp);
      askers.delete(question);
      holding.delete(question);
      if (!holding.size) socket?.unref();
      how(value);
    }
    askers.set(question, (reply) => settle(resolve, reply));
    (message.type === "data" ? send : sendValues)({ ...message, question }, payload);
    if (isGone) return lose();
    if (!message.mayGoUnanswered) holding.add(question);
    if (holding.size) socket.ref();
    signal?.addEventListener("abort", giveUp);
    if (signal?.aborted) giveUp();
  });
}

/** A gateway that has once kept the program waiting for too long is not waited for again.
 * @param {Record<string, any>} message */
async function sendAndWait(message) {
  if (isSlow) return sendValues(message);
  await ask(message, undefined, AbortSignal.timeout(PATIENCE_MS)).catch(() => (isSlow = true));
}

/** @param {string} message */
function refusal(message) {
  return Object.assign(new Error(`unspool: ${message}`), { name: "ReplayMismatchError" });
}

process.on("exit", () => {
  isExiting = true;
  flush();
});

module.exports = {
  settings,
  address,
  thread,
  bodies,
  send,
  sendValues,
  sendAndWait,
  ask,
  refusal,
};
