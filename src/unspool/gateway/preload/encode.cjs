// JavaScript's values as plain JSON, with a list of their types beside it for a replay.
"use strict";

const { EventEmitter } = require("node:events");
const { types: is } = require("node:util");

const MAX_DEPTH = 200;
const MAX_OBJECTS = 1_000_000;
// A context is looked at before and after every tool, and may hold a whole database.
const MAX_OBJECTS_IN_A_FIELD = 5_000;
const ERROR_FIELDS = ["name", "message", "stack", "cause", "errors"];
// A client's error holds its request, whose query may have a key under any name.
const REQUEST_FIELDS = ["config", "request", "req", "options"];
// LangChain's constructors take these, and set marks that no copy of the fields would have.
const MESSAGE_FIELDS = ["type", "role", "content", "name", "tool_calls", "tool_call_id", "status"];
const MORE_FIELDS = ["id", "artifact", "additional_kwargs", "response_metadata", "usage_metadata"];
const COMMAND_FIELDS = ["update", "goto", "graph", "resume", "node", "args"];

/** @type {WeakMap<Function, boolean>} */
const secretive = new WeakMap();

/** Whether the instances of a class are more than their fields.
 * @param {any} kind */
function hasHiddenState(kind) {
  if (typeof kind !== "function") return true;
  if (!secretive.has(kind)) secretive.set(kind, /this\.#|\[native code\] }$/.test(String(kind)));
  return secretive.get(kind);
}

/** Also those that are not enumerable, as the `issues` of zod's errors.
 * @param {any} error */
function dataNames(error) {
  const fields = Object.entries(Object.getOwnPropertyDescriptors(error));
  const data = fields.filter(([, { value }]) => value !== undefined && typeof value !== "function");
  return data.map(([key]) => key).filter((key) => !REQUEST_FIELDS.includes(key));
}

class Encoder {
  /** @type {import("./types").Encoded["types"]} */
  types = [];
  /** @type {(string | number)[]} */
  #path = [];
  #above = new Set();
  #room = MAX_OBJECTS;
  #errors = 0;

  /** A `result` is read as `JSON.stringify` is about to read it. Of any other value, no getter and
   * no proxy is called. One that is only `shown` gets no types.
   * @param {"result" | "context" | "shown"} use @param {unknown[]} [known] */
  constructor(use, known = []) {
    this.use = use;
    this.known = known;
  }

  /** @param {any} form @param {string} type @param {...any} details */
  #typed(form, type, ...details) {
    if (this.use !== "shown") this.types.push([[...this.#path], type, ...details]);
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
    if (type !== "object") return this.#typed(`[${type}]`, type);
    if (this.use !== "result" && is.isProxy(value)) return this.#described("proxy");
    if (this.#above.has(value)) return this.#described("value that contains itself");
    if (this.#path.length > MAX_DEPTH || --this.#room < 0) {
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
    if (Array.isArray(value)) {
      return this.#room < 0 ? [] : Array.from(value, (item, at) => this.#part(at, item));
    }
    const prototype = Object.getPrototypeOf(value);
    // One that was made in another realm, as under Jest, has another `Object`.
    const isPlain = !prototype || prototype.constructor?.name === "Object";
    if (isPlain && !(this.use === "result" && value.toJSON)) return this.#fields(this.#own(value));
    const name = value.constructor?.name || "object";
    if (is.isDate(value)) return this.#typed(value.toJSON(), "Date");
    if (value instanceof URL) return this.#typed(value.href, "URL");
    if (is.isMap(value)) return this.#typed(this.#object([...value]), "Map");
    if (is.isSet(value)) return this.#typed(this.#object([...value]), "Set");
    if (ArrayBuffer.isView(value) || is.isArrayBuffer(value)) return this.#bytes(value, name);
    if (value instanceof Error || is.isNativeError(value)) return this.#error(value, name);
    if (value.lc_namespace?.[1] === "messages" || ["Command", "Send"].includes(value.lg_name)) {
      const more = this.use === "shown" ? [] : MORE_FIELDS;
      const keys = value.lg_name ? COMMAND_FIELDS : [...MESSAGE_FIELDS, ...more];
      const given = keys.filter((key) => value[key] !== undefined);
      return this.#typed(this.#fields(given.map((key) => [key, value[key]])), "LangChain", name);
    }
    if (typeof value.toJSON === "function") {
      const what = isPlain ? "an object with toJSON" : `a ${name}`;
      return this.#typed(this.encode(value.toJSON()), "lost", `JSON in place of ${what}`);
    }
    return this.#instance(value, name);
  }

  /** @param {any} value @param {string} name */
  #instance(value, name) {
    if (value instanceof EventEmitter) return this.#described(name);
    const [own, hides] = [this.#own(value), hasHiddenState(value.constructor)];
    // Such as a client, whose settings are nobody's business.
    const isNoData = hides || own.some(([, field]) => typeof field === "function");
    if (isNoData && this.use !== "result" && this.#path.length) return this.#described(name);
    if (hides) return this.#typed(this.#fields(own), "lost", `only the fields of a ${name}`);
    return this.#typed(this.#fields(own), "instance", name);
  }

  /** @param {any} value @param {string} name */
  #bytes(value, name) {
    if (this.use === "shown") return `[${value.byteLength} bytes]`;
    const bytes = Buffer.from(value.buffer ?? value, value.byteOffset, value.byteLength);
    return this.#typed(bytes.toString("base64"), "bytes", name);
  }

  /** An error may hold a whole run's state, which only a replay needs.
   * @param {any} error @param {string} name */
  #error(error, name) {
    this.#errors++;
    const own = this.use === "result" ? this.#own(error) : [];
    const names = [...ERROR_FIELDS, ...(this.use === "result" ? dataNames(error) : [])];
    const hidden = [...new Set(names)].filter(
      (key) => key in error && !own.some(([k]) => k === key),
    );
    const fields = this.#fields([...own, ...hidden.map((key) => [key, error[key]])]);
    this.#errors--;
    // Such as zod's, which is no class that could be found again.
    const text = error.toString === Error.prototype.toString ? null : String(error);
    if (this.use !== "shown") return this.#typed(fields, "Error", name, { hidden, text });
    return error.name === "Error" ? { ...fields, name } : fields;
  }

  /** @param {any} object @returns {[string, unknown][]} */
  #own(object) {
    return Object.keys(object).map((key) => {
      const field = Object.getOwnPropertyDescriptor(object, key);
      if (this.#errors && REQUEST_FIELDS.includes(key) && typeof field?.value === "object") {
        return [key, "[not kept]"];
      }
      try {
        return [key, this.use === "result" ? object[key] : (field?.get ?? field?.value)];
      } catch {
        return [key, field?.get];
      }
    });
  }

  /** @param {any[][]} entries */
  #fields(entries) {
    const given = entries.filter(([, field]) => field !== undefined || this.use !== "shown");
    return Object.fromEntries(given.map(([key, field]) => [key, this.#part(key, field)]));
  }

  /** @param {string | number} key @param {unknown} value */
  #part(key, value) {
    const isField = this.use === "context" && !this.#path.length;
    if (isField) this.#room = MAX_OBJECTS_IN_A_FIELD;
    else if (this.use === "context" && this.#room < 0) return null;
    const known = this.types.length;
    this.#path.push(key);
    let form = this.encode(value);
    if (isField && this.#room < 0) {
      this.types.length = known;
      form = this.#typed("[too large to watch]", "unwatched");
    }
    this.#path.pop();
    return form;
  }
}

/** For a value that is only shown and compared.
 * @param {unknown} value */
function shown(value) {
  return value === undefined ? value : new Encoder("shown").encode(value);
}

/** For one that a replay serves. The type of each part comes before that of its holder.
 * @param {unknown} value @param {"result" | "context"} [use] @param {unknown[]} [known]
 * @returns {import("./types").Encoded} */
function encoded(value, use = "result", known = []) {
  const encoder = new Encoder(use, known);
  return { value: encoder.encode(value), types: encoder.types };
}

module.exports = { shown, encoded };
