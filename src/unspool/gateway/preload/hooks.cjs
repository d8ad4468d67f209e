// Wrap a function so that no fault of ours reaches the program.
"use strict";

const { isNativeError } = require("node:util/types");
const { settings, send } = require("./link.cjs");

/** A fault of ours becomes one warning. A replay stops instead, as it might go on live.
 * @param {any} error */
function report(error) {
  if (settings.replays) throw error;
  send({ type: "fault", name: String(error?.name), stack: String(error?.stack) });
}

/** @template T @param {() => T} work @returns {T | undefined} */
function shielded(work) {
  try {
    return work();
  } catch (error) {
    report(error);
  }
}

/** A program may print a stack, or send it to a model.
 * @param {any} error */
function withoutOurFrames(error) {
  if (isNativeError(error) && typeof error.stack === "string") {
    const lines = error.stack.split("\n").filter((line) => !line.includes(__dirname));
    Reflect.set(error, "stack", lines.join("\n"));
  }
  return error;
}

/** Like `original` in all but its calls, which go to `hook`. If that fails before it has used
 * `proceed`, the call is made all the same.
 * @template {Function} F @param {F} original @param {import("./types").Hook} hook @returns {F} */
function hooked(original, hook) {
  return new Proxy(original, {
    apply(target, self, args) {
      let isCalled = false;
      const proceed = (given = args) => {
        isCalled = true;
        return Reflect.apply(target, self, given);
      };
      try {
        return hook(proceed, args, self);
      } catch (error) {
        if (isCalled) throw withoutOurFrames(error);
        report(error);
        return proceed();
      }
    },
  });
}

module.exports = { shielded, hooked, withoutOurFrames };
