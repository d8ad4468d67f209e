// `Math.random` from a seed that the run keeps, so that a replay draws the same numbers.
"use strict";

const { randomBytes } = require("node:crypto");
const { settings, thread, send } = require("./link.cjs");
const { current } = require("./spans.cjs");

/** xoshiro128**, which has as much state as V8's own generator.
 * @param {Buffer} seed */
function generator(seed) {
  const s = Int32Array.from([0, 4, 8, 12], (at) => seed.readInt32LE(at));
  /** @param {number} bits @param {number} by */
  const rotated = (bits, by) => (bits << by) | (bits >>> (32 - by));
  function next() {
    const [result, shifted] = [Math.imul(rotated(Math.imul(s[1], 5), 7), 9), s[1] << 9];
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotated(s[3], 11);
    return result;
  }
  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

function seeded() {
  const recorded = settings.seeds[thread];
  const seed = /^[\da-f]{32}$/.test(recorded) ? Buffer.from(recorded, "hex") : randomBytes(16);
  send({ type: "seed", seed: seed.toString("hex") });
  return generator(seed);
}

function hook() {
  const original = Math.random;
  /** @type {(() => number) | undefined} */
  let draw;
  // Not `hooked`, which would slow a loop of draws tenfold.
  Math.random = {
    random() {
      // A replay runs no tool, so a tool must not move the sequence on.
      return current()?.isInTool ? original() : (draw ??= seeded())();
    },
  }.random;
}

module.exports = { hook };
