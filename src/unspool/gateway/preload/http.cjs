// The hook on `node:http` and `node:https`, which axios, node-fetch and older SDKs use.
"use strict";

const http = require("node:http");
const https = require("node:https");
const { Duplex } = require("node:stream");
const { Exchange } = require("./exchange.cjs");
const { hooked } = require("./hooks.cjs");
const { settings, send } = require("./link.cjs");

// Python reads neither by itself.
/** @type {Record<string, string>} */
const UNPACKERS = { br: "brotliDecompressSync", zstd: "zstdDecompressSync" };

/** @param {boolean} endsAtOnce As `get` does. @returns {import("./types").Hook} */
function requestHook(endsAtOnce) {
  return (proceed, args) => {
    const options = args.find((arg) => arg && typeof arg === "object" && !(arg instanceof URL));
    if (options?.socketPath || options?.method === "CONNECT") return proceed();
    const [request, connect] = settings.replays
      ? unconnected(proceed, options?.agent)
      : [proceed()];
    try {
      watch(request, endsAtOnce, connect);
    } catch (error) {
      // It has an address that cannot be read. In a replay, it is not sent.
      if (connect) request.destroy(error);
    }
    return request;
  };
}

/** A request waits with all that is written to it until its agent gives it a socket.
 * @param {() => any} create @param {any} agent */
function unconnected(create, agent) {
  const holder = agent || http.Agent.prototype;
  const own = Object.getOwnPropertyDescriptor(holder, "addRequest");
  const { addRequest } = holder;
  let connect;
  holder.addRequest = function (/** @type {any[]} */ ...args) {
    connect = () => addRequest.apply(this, args);
  };
  try {
    return [create(), connect];
  } finally {
    if (own) Object.defineProperty(holder, "addRequest", own);
    else delete holder.addRequest;
  }
}

/** @param {any} request @param {boolean} isWritten @param {() => void} [connect] */
function watch(request, isWritten, connect) {
  // Through a proxy, the path is the whole address.
  const origin = `${request.protocol}//${request.getHeader("host") ?? request.host}`;
  const url = new URL(request.path.startsWith("/") ? origin + request.path : request.path);
  if (request.hasHeader("upgrade")) {
    send({ type: "reach", host: url.hostname, port: Number(url.port) || 443 });
    return connect?.();
  }
  if (settings.replays && !connect) return; // It has a connection of its own, which the seal judges.
  const exchange = new Exchange(request.method, url, () => request.getHeaders());
  /** @type {Buffer[]} */
  const pieces = [];
  let [size, isLive] = [0, !connect];

  function written() {
    const body = size > settings.max_body_bytes ? undefined : Buffer.concat(pieces.splice(0));
    if (!connect) return exchange.sent(body);
    exchange.answer(body, false).then(
      (answer) => {
        if ((isLive = answer.live)) connect();
        else request.onSocket(socketThatSays(answer, exchange));
      },
      (error) => request.onSocket(null, error),
    );
  }

  if (isWritten) written();
  for (const method of ["write", "end"]) {
    override(request, method, (proceed, [data, encoding]) => {
      const result = proceed();
      if (isWritten) return result;
      if (typeof data === "string" || data instanceof Uint8Array) {
        const piece = Buffer.from(
          /** @type {any} */ (data),
          typeof encoding === "string" ? /** @type {any} */ (encoding) : undefined,
        );
        if ((size += piece.length) <= settings.max_body_bytes) pieces.push(piece);
      }
      if ((isWritten = method === "end")) written();
      // With no socket yet, nothing would ever drain.
      return connect && method === "write" ? true : result;
    });
  }
  // A listener of ours would change what Node does about an event that nobody listens to.
  override(request, "emit", (proceed, [event, value]) => {
    if (event === "response" && isLive) watchResponse(value, exchange);
    if (event === "error")
      exchange.close(request.aborted || value?.name === "AbortError" ? {} : { error: value });
    return proceed();
  });
}

/** @param {any} response @param {import("./types").Exchange} exchange */
function watchResponse(response, exchange) {
  const unpacker = UNPACKERS[response.headers["content-encoding"]];
  /** @type {Buffer[]} */
  const packed = [];
  let turn = Promise.resolve();
  exchange.respond(response.statusCode, response.headers, Boolean(unpacker));

  /** @param {Buffer | null} piece */
  function copy(piece) {
    if (piece && !unpacker) return exchange.feed(piece);
    if (piece) return void (exchange.keepsBody && packed.push(piece));
    const zlib = /** @type {any} */ (require("node:zlib"));
    const fed = packed.length ? exchange.feed(zlib[unpacker](Buffer.concat(packed))) : undefined;
    exchange.close({ exhausted: true });
    return fed;
  }

  override(response, "push", (proceed, [piece]) => {
    if (!settings.replays) {
      copy(piece);
      return proceed();
    }
    turn = turn
      .then(() => copy(piece))
      .then(
        () => void proceed(),
        (error) => void response.destroy(error),
      );
    return true;
  });
  override(response, "destroy", (proceed, [error]) => {
    exchange.close(error?.code === "ECONNRESET" ? { error } : {});
    return proceed();
  });
}

/** Stands in for the server.
 * @param {any} answer @param {import("./types").Exchange} exchange */
function socketThatSays({ status, headers, pieces }, exchange) {
  const fields = Object.entries({
    ...headers,
    "transfer-encoding": "chunked",
    connection: "close",
  });
  const lines = fields.map(([name, value]) => `${name}: ${value}\r\n`).join("");
  const socket = new Duplex({
    read() {},
    write: (_data, _encoding, done) => done(),
    destroy(error, done) {
      exchange.close();
      done(error);
    },
  });
  socket.push(`HTTP/1.1 ${status} ${http.STATUS_CODES[status] ?? ""}\r\n${lines}\r\n`);
  for (const piece of pieces.map((/** @type {string} */ text) => Buffer.from(text, "base64"))) {
    if (piece.length)
      socket.push(
        Buffer.concat([
          Buffer.from(`${piece.length.toString(16)}\r\n`),
          piece,
          Buffer.from("\r\n"),
        ]),
      );
  }
  exchange.finishServed().then(
    () => socket.push("0\r\n\r\n"),
    () => socket.push(null),
  );
  const same = () => socket;
  return Object.assign(socket, {
    setTimeout: same,
    setNoDelay: same,
    setKeepAlive: same,
    ref: same,
    unref: same,
  });
}

/** @param {any} object @param {string} method @param {import("./types").Hook} hook */
function override(object, method, hook) {
  const value = hooked(object[method], hook);
  Object.defineProperty(object, method, { value, configurable: true, writable: true });
}

function hook() {
  for (const client of [http, https]) {
    client.request = hooked(client.request, requestHook(false));
    client.get = hooked(client.get, requestHook(true));
  }
}

module.exports = { hook };
