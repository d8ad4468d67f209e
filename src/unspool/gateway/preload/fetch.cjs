// The hook on `fetch`.
"use strict";

const { Exchange, unlessTooLarge } = require("./exchange.cjs");
const { hooked, withoutOurFrames } = require("./hooks.cjs");
const { settings } = require("./link.cjs");

const MAX_AHEAD_BYTES = 2 ** 20;
const NO_BODY = [204, 205, 304];
// Node frees the connection of a response that was dropped unread, and cannot see through ours.
const dropped = new FinalizationRegistry((/** @type {() => Promise<void>} */ letGo) => {
  letGo().catch(() => {});
});

/** @param {() => typeof Response} responses @returns {import("./types").Hook} */
function fetchHook(responses) {
  return (proceed, [input, init]) => {
    const request = typeof input?.clone === "function" ? input : undefined;
    const address = String(request?.url ?? input);
    if (!/^https?:/i.test(address) || !URL.canParse(address)) return proceed();
    const url = new URL(address);
    if (settings.drops_upload && url.pathname.endsWith("/traces/ingest")) {
      return Promise.resolve(new (responses())(null, { status: 204 }));
    }
    const method = String(init?.method ?? request?.method ?? "GET").toUpperCase();
    const signal = init?.signal ?? request?.signal;
    const headers = new Headers(init?.headers ?? request?.headers);
    const body = bodyOf(init?.body, request, headers, responses);
    const exchange = new Exchange(method, url, () => Object.fromEntries(headers));

    async function recorded() {
      if (body instanceof Promise) body.then((bytes) => exchange.sent(bytes));
      else exchange.sent(body);
      return watched(await proceed(), exchange, signal);
    }

    async function replayed() {
      const answer = await exchange.answer(await body, true, signal);
      if (!answer.live) return served(answer, url, exchange, signal, responses());
      if (!answer.body) return watched(await proceed(), exchange, signal);
      headers.delete("content-length");
      for (const [name, value] of Object.entries(answer.headers)) headers.set(name, value);
      const changed = { ...init, method, signal, headers: [...headers], body: answer.body };
      return watched(await proceed([answer.url, changed]), exchange, signal);
    }

    return (settings.replays ? replayed() : recorded()).catch((error) => {
      exchange.close(signal?.aborted ? {} : { error });
      throw withoutOurFrames(error);
    });
  };
}

/** Nothing for a stream, which only the client may read.
 * @param {any} body @param {Request | undefined} request @param {Headers} headers @param {() => typeof Response} responses
 * @returns {Uint8Array | undefined | Promise<Uint8Array | undefined>} */
function bodyOf(body, request, headers, responses) {
  if (typeof body === "string") return unlessTooLarge(Buffer.from(body));
  if (body === undefined || body === null) {
    if (request?.bodyUsed) return undefined;
    return request?.body ? bytesOf(request.clone()) : Buffer.alloc(0);
  }
  if (body[Symbol.asyncIterator] || body.pipe) return undefined;
  const copy = new (responses())(body);
  // A form gets another boundary each time that it is written out.
  const type = copy.headers.get("content-type");
  if (type && (!headers.has("content-type") || type.startsWith("multipart/"))) {
    headers.set("content-type", type);
  }
  return bytesOf(copy);
}

/** @param {any} copy */
async function bytesOf(copy) {
  const [reader, pieces] = [copy.body.getReader(), /** @type {Uint8Array[]} */ ([])];
  try {
    for (let size = 0; size <= settings.max_body_bytes;) {
      const { done, value } = await reader.read();
      if (done) return Buffer.concat(pieces);
      pieces.push(value);
      size += value.length;
    }
    reader.cancel().catch(() => {});
  } catch {
    // The client meets the same error, and reports it.
  }
}

/** A response like the given one, whose body is copied as the program reads it.
 * @param {any} response @param {import("./types").Exchange} exchange @param {AbortSignal} [signal] */
function watched(response, exchange, signal) {
  exchange.respond(response.status, Object.fromEntries(response.headers), true);
  if (!response.body || !exchange.keepsBody || response.status > 599) {
    exchange.close({ exhausted: !response.body });
    return response;
  }
  const reader = response.body.getReader();
  /** @param {unknown} error */
  const fail = (error) => exchange.close(signal?.aborted ? {} : { error });
  reader.closed.catch(fail);
  async function next() {
    const { value } = await reader.read();
    if (!value) return exchange.close({ exhausted: true });
    const judged = exchange.feed(value);
    if (judged) await judged;
    return value;
  }
  /** @param {unknown} [reason] */
  function letGo(reason) {
    exchange.close();
    return reader.cancel(reason);
  }
  const body = streamOf(
    isJson(response.headers.get("content-type")) ? ahead(next, signal) : next,
    letGo,
  );
  dropped.register(body, letGo);
  const { status, headers } = response;
  return like(response, new response.constructor(body, { status, headers }));
}

/** @param {any} answer @param {URL} url @param {import("./types").Exchange} exchange @param {AbortSignal | undefined} signal
 * @param {typeof Response} Answer */
async function served({ status, headers, pieces }, url, exchange, signal, Answer) {
  const left = pieces.values();
  async function next() {
    try {
      signal?.throwIfAborted();
      const { done, value } = left.next();
      return done
        ? await exchange.finishServed(signal)
        : new Uint8Array(Buffer.from(value, "base64"));
    } catch (error) {
      exchange.close();
      throw error;
    }
  }
  const hasBody = !NO_BODY.includes(status);
  if (!hasBody) await exchange.finishServed(signal);
  const statusText = require("node:http").STATUS_CODES[status];
  const response = new Answer(
    hasBody
      ? streamOf(isJson(headers["content-type"]) ? ahead(next, signal) : next, () =>
          exchange.close(),
        )
      : null,
    {
      status,
      headers,
    },
  );
  return like({ url: url.href, redirected: false, type: "basic", statusText }, response);
}

/** @param {string | null | undefined} type */
function isJson(type) {
  return Boolean(type?.startsWith("application/json"));
}

/** An answer is paid for even if the program looks only at its status, so a short one is read at
 * once. A stream is not: reading on would keep the model at work.
 * @param {() => Promise<any>} next @param {AbortSignal} [signal] */
function ahead(next, signal) {
  /** @type {Promise<any>[]} */
  const early = [];
  let size = 0;
  (function readOn() {
    const piece = next();
    early.push(piece);
    const more = (/** @type {any} */ data) =>
      data && (size += data.length) < MAX_AHEAD_BYTES && readOn();
    piece.then(more, () => {});
  })();
  return async () => {
    signal?.throwIfAborted();
    return early.shift() ?? next();
  };
}

/** @param {() => Promise<any>} next It gives nothing at the end.
 * @param {(reason: unknown) => any} cancel */
function streamOf(next, cancel) {
  let isCancelled = false;
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      let piece = await next();
      while (piece && !piece.length) piece = await next();
      if (isCancelled) return;
      if (piece) return controller.enqueue(piece);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    cancel(reason) {
      isCancelled = true;
      return cancel(reason);
    },
  });
}

/** The constructor of a response cannot set these.
 * @param {any} original @param {any} response */
function like(original, response) {
  for (const key of ["url", "redirected", "type", "statusText"]) {
    Object.defineProperty(response, key, { value: original[key], configurable: true });
  }
  const { clone } = response;
  const value = () => like(original, clone.call(response));
  return Object.defineProperty(response, "clone", { value, configurable: true, writable: true });
}

function hook() {
  if (globalThis.fetch)
    globalThis.fetch = hooked(
      fetch,
      fetchHook(() => Response),
    );
}

module.exports = { hook, fetchHook };
