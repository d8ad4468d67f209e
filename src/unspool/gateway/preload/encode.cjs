// JavaScript's values as plain JSON, with a list of their types beside it for a replay.
"use strict";

const { EventEmitter } = require("node:events");
const { types: is } = require("node:util");

const MAX_DEPTH = 200;
const MAX_PARTS = 1_000_000;
const ERROR_FIELDS = ["name", "message", "stack", "cause", "errors"];
// LangChain's constructors take these, and set marks that no copy of the fields would have.
const MESSAGE_FIELDS = ["type", "role", "content", "name", "tool_calls", "tool_call_id", "status"];
const MORE_FIELDS = ["id", "artifact", "additional_kwargs", "response_metadata", "usage_metadata"];
const COMMAND_FIELDS = ["update", "goto", "graph", "resume", "node", "args"];

/** @type {WeakMap<Function, boolean>} */
const secretive = new WeakMap();

/** No getter of the program's is called.
 * @param {any} object @returns {[string, unknown][]} */
function entriesOf(object) {
  const fields = Object.entries(Object.getOwnPropertyDescriptors(object));
  const own = fields.filter(([, field]) => field.enumerable);
  return own.map(([key, field]) => [key, field.get ?? field.value]);
}

/** Whether an instance is more than its fields, as a client or a stream is.
 * @param {any} object */
function isNoData(object) {
  const kind = object.constructor;
  if (typeof kind !== "function" || object instanceof EventEmitter) return true;
  if (!secretive.has(kind)) secretive.set(kind, /this\.#|\[native code\] }$/.test(String(kind)));
  return secretive.get(kind) || entriesOf(object).some(([, field]) => typeof field === "function");
}

class Encoder {
  /** @type {import("./types").Encoded["types"]} */
  types = [];
  /** @type {(string | number)[]} */
  #path = [];
  #above = new Set();
  #parts = 0;

  /** @param {boolean} whole @param {unknown[]} known */
  constructor(whole, known) {
    this.whole = whole;
    this.known = known;
  }

  /** @param {any} form @param {string} type @param {...any} details */
  #typed(form, type, ...details) {
    if (this.whole) this.types.push([[...this.#path], type, ...details]);
    return form;
  }

  /** @param {string} name */
  #described(name) {
    return this.#typed(`[${name}]`, "lost", `only a description of a ${name}`);
  }

  /** @param {any} value @returns {any} */
  encode(value) {
    const type = typeof value;
    if (value === null || type === "string" || type === "boolean") return value;
    if (type === "number") return Number.isFinite(value) ? value : this.#typed(`${value}`, type);
    if (type === "undefined") return this.#typed(null, type);
    if (type === "bigint") return this.#typed(`${value}`, type);
    if (type !== "object" || is.isProxy(value)) return this.#described(type);
    if (this.#above.has(value)) return this.#described("value that contains itself");
    if (this.#path.length > MAX_DEPTH || ++this.#parts > MAX_PARTS) {
      return this.#described("value past the limit");
    }
    this.#above.add(value);
    const form = this.#object(value);
    this.#above.delete(value);
    const place = this.known.indexOf(value);
    return place < 0 ? form : this.#typed(form, "known", place);
  }

  /** @param {any} value @returns {any} */
  #object(value) {
    if (Array.isArray(value)) return Array.from(value, (item, at) => this.#part(at, item));
    const prototype = Object.getPrototypeOf(value);
    // One that was made in another realm, as under Jest, has another `Object`.
    if (!prototype || !Object.getPrototypeOf(prototype)) return this.#fields(entriesOf(value));
    const name = value.constructor?.name || "object";
    if (is.isDate(value)) return this.#typed(value.toJSON(), "Date");
    if (value instanceof URL) return this.#typed(value.href, "URL");
    if (is.isMap(value)) return this.#typed(this.#object([...value]), "Map");
    if (is.isSet(value)) return this.#typed(this.#object([...value]), "Set");
    if (ArrayBuffer.isView(value) || is.isArrayBuffer(value)) return this.#bytes(value, name);
    if (value instanceof Error || is.isNativeError(value)) return this.#error(value, name);
    if (value.lc_namespace?.[1] === "messages" || ["Command", "Send"].includes(value.lg_name)) {
      const more = this.whole ? MORE_FIELDS : [];
      const keys = value.lg_name ? COMMAND_FIELDS : [...MESSAGE_FIELDS, ...more];
      const given = keys.filter((key) => value[key] !== undefined);
      return this.#typed(this.#fields(given.map((key) => [key, value[key]])), "LangChain", name);
    }
    if (typeof value.toJSON === "function") {
      return this.#typed(this.encode(value.toJSON()), "lost", `JSON in place of a ${name}`);
    }
    if (isNoData(value)) return this.#described(name);
    return this.#typed(this.#fields(entriesOf(value)), "instance", name);
  }

  /** @param {any} value @param {string} name */
  #bytes(value, name) {
    if (!this.whole) return `[${value.byteLength} bytes]`;
    const bytes = Buffer.from(value.buffer ?? value, value.byteOffset, value.byteLength);
    return this.#typed(bytes.toString("base64"), "bytes", name);
  }

  /** An error may hold a whole request or a run's state, which only a replay needs.
   * @param {any} error @param {string} name */
  #error(error, name) {
    const own = this.whole ? entriesOf(error) : [];
    const hidden = ERROR_FIELDS.filter((key) => key in error && !own.some(([k]) => k === key));
    const fields = this.#fields([...own, ...hidden.map((key) => [key, error[key]])]);
    if (this.whole) return this.#typed(fields, "Error", name, hidden);
    return error.name === "Error" ? { ...fields, name } : fields;
  }

  /** @param {any[][]} entries */
  #fields(entries) {
    const given = this.whole ? entries : entries.filter(([, field]) => field !== undefined);
    return Object.fromEntries(given.map(([key, field]) => [key, this.#part(key, field)]));
  }

  /** @param {string | number} key @param {unknown} value */
  #part(key, value) {
    this.#path.push(key);
    const form = this.encode(value);
    this.#path.pop();
    return form;
  }
}

/** For a value that is only shown and compared.
 * @param {unknown} value */
function shown(value) {
  return value === undefined ? value : new Encoder(false, []).encode(value);
}

/** For one that a replay serves. The type of each part comes before that of its holder.
 * @param {unknown} value @param {unknown[]} [known] @returns {import("./types").Encoded} */
function encoded(value, known = []) {
  const encoder = new Encoder(true, known);
  return { value: encoder.encode(value), types: encoder.types };
}

module.exports = { shown, encoded };
