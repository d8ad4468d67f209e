// What the program prints, where it listens, and which hosts it reaches past the other hooks.
"use strict";

const { Server, Socket } = require("node:net");
const { StringDecoder } = require("node:string_decoder");
const { isMainThread } = require("node:worker_threads");
const { seenHosts } = require("./exchange.cjs");
const { hooked } = require("./hooks.cjs");
const { address, send, sendValues } = require("./link.cjs");
const { current } = require("./spans.cjs");

const MAX_CHARS = 1_000_000;
const MAX_WRITES = 20_000;
let [chars, writes] = [0, 0];

/** Past either limit it sends one message with no text, and then costs nothing.
 * @param {string} text */
function printed(text) {
  const span = current();
  if (chars > MAX_CHARS || span?.isInTool) return;
  chars = ++writes > MAX_WRITES ? Infinity : chars + text.length;
  sendValues({ type: "print", parent: span?.id, text: chars > MAX_CHARS ? undefined : text });
}

/** Node sets standard output up when it is first asked for, and that must not come sooner. */
function hookOutput() {
  const field = /** @type {any} */ (Object.getOwnPropertyDescriptor(process, "stdout"));
  const decoder = new StringDecoder();
  let isHooked = false;
  const get = hooked(field.get, (proceed) => {
    const stream = proceed();
    if (isHooked) return stream;
    isHooked = true;
    const value = hooked(stream.write, (write, [data]) => {
      const text = data instanceof Uint8Array ? decoder.write(data) : data;
      if (typeof text === "string") printed(text);
      return write();
    });
    return Object.defineProperty(stream, "write", { value, configurable: true, writable: true });
  });
  Object.defineProperty(process, "stdout", { ...field, get });
}

function hook() {
  // A worker's output passes through the main thread.
  if (isMainThread && !address.piped.includes("stdout")) hookOutput();
  Server.prototype.listen = hooked(Server.prototype.listen, (proceed, _, server) => {
    server.prependOnceListener("listening", () => {
      const port = server.address()?.port;
      if (port) send({ type: "listen", parent: current()?.id, port });
    });
    return proceed();
  });
  Socket.prototype.connect = hooked(Socket.prototype.connect, (proceed, [given]) => {
    const { host, port } = (Array.isArray(given) ? given[0] : given) ?? {};
    // A request of `node:http` connects before it can be looked at.
    queueMicrotask(() => {
      if (typeof host !== "string" || seenHosts.has(host)) return;
      send({ type: "reach", host, port: Number(port) });
    });
    return proceed();
  });
}

module.exports = { hook };
