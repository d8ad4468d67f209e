// Values back from a recording. A class is used only if the program has loaded it.
"use strict";

const { shown } = require("./encode.cjs");
const { refusal } = require("./link.cjs");

/** @type {(() => any)[]} Each gives a class that a loaded module declares, once that is defined. */
const classes = [];
const scope = /** @type {any} */ (globalThis);

/** Of several, the last that was loaded: a program's modules come after those that they import.
 * @param {string} name @param {string[]} lost */
function classNamed(name, lost) {
  const found = classes.flatMap((find) => {
    try {
      return find().name === name ? [find()] : [];
    } catch {
      return []; // It is not defined yet, or not at the top of its module.
    }
  });
  if (new Set(found).size > 1) lost.push(`one of several classes that are named ${name}`);
  return found.at(-1);
}

/** @param {any} fields @param {string} name @param {{hidden: string[], text: string | null}} more
 * @param {string[]} lost */
function errorFrom(fields, name, { hidden, text }, lost) {
  if (name === "DOMException") return new DOMException(fields.message, fields.name);
  const isBuiltIn = name === "Error" || scope[name]?.prototype instanceof Error;
  let kind = isBuiltIn ? scope[name] : classNamed(name, lost);
  if (!kind) {
    lost.push(`an imitation of ${name}`);
    kind = { [name]: class extends Error {} }[name];
  }
  const error = Object.setPrototypeOf(new Error(), kind.prototype);
  for (const [key, value] of Object.entries(fields)) {
    const enumerable = !hidden.includes(key);
    Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
  }
  if (text !== null) Object.defineProperty(error, "toString", { value: () => text });
  return error;
}

/** @param {string} text @param {string} name */
function bytesFrom(text, name) {
  const { buffer } = new Uint8Array(Buffer.from(text, "base64"));
  if (name === "Buffer") return Buffer.from(buffer);
  return /^\w+\d\w*Array$|^DataView$/.test(name) ? new scope[name](buffer) : buffer;
}

/** @type {Record<string, (form: any, ...details: any[]) => unknown>} */
const MAKERS = {
  undefined: (form) => form ?? undefined,
  number: Number,
  bigint: BigInt,
  symbol: () => Symbol(),
  function: () => () => {
    throw refusal("a replay cannot call a function in a tool's result; have the tool return data");
  },
  Date: (form) => new Date(form ?? NaN),
  URL: (form) => new URL(form),
  Map: (form) => new Map(form),
  Set: (form) => new Set(form),
  bytes: bytesFrom,
  Error: errorFrom,
  instance: (form, name, lost) =>
    Object.setPrototypeOf({ ...form }, classNamed(name, lost).prototype),
  LangChain(form, name) {
    // No other constructor is ever called for a run file.
    const kind = /Message(Chunk)?$|^(Command|Send)$/.test(name) && classNamed(name, []);
    return name === "Send" ? new kind(form.node, form.args) : new kind(form);
  },
};

/** `lost` gains what could not be made as it was.
 * @param {import("./types").Encoded} encoded @param {string[]} lost @param {unknown[]} [known] */
function restored({ value, types }, lost, known = []) {
  const root = { value };
  for (const [path, type, ...details] of types) {
    const [holder, key] = placeOf(root, ["value", ...path]);
    if (!holder || !Object.hasOwn(holder, key)) continue; // A mask or the user has replaced it.
    try {
      if (type === "known") holder[key] = known[details[0]] ?? holder[key];
      else if (type === "lost") lost.push(details[0]);
      else if (Object.hasOwn(MAKERS, type)) {
        holder[key] = MAKERS[type](holder[key], ...details, lost);
      }
    } catch {
      lost.push(`plain data in place of a ${details[0] ?? type}`);
    }
  }
  return root.value;
}

/** @param {any} root @param {(string | number)[]} path @returns {[any, string | number]} */
function placeOf(root, path) {
  /** @param {any} holder @param {string | number} key */
  const inside = (holder, key) => (holder && Object.hasOwn(holder, key) ? holder[key] : undefined);
  const holder = path.slice(0, -1).reduce(inside, root);
  return [typeof holder === "object" && holder, path[path.length - 1]];
}

/** Makes `context` like `wanted` at these paths. Lists, maps and sets stay the objects they are.
 * @param {any} context @param {any} wanted @param {string[][]} paths */
function putBack(context, wanted, paths) {
  for (const path of paths) {
    const [holder, key] = placeOf({ context }, ["context", ...path]);
    const [source] = placeOf({ context: wanted }, ["context", ...path]);
    if (!holder || !source || key === "__proto__") continue;
    const [old, value] = [holder[key], source[key]];
    const isAlike = old && typeof old === "object" && old.constructor === value?.constructor;
    if (!Object.hasOwn(source, key)) delete holder[key];
    else if (JSON.stringify(shown(old)) === JSON.stringify(shown(value))) continue;
    else if (!isAlike || old instanceof Date || ArrayBuffer.isView(old)) holder[key] = value;
    else if (Array.isArray(old)) {
      old.length = 0;
      for (const item of value) old.push(item);
    } else if (old instanceof Map || old instanceof Set) {
      old.clear();
      for (const [k, item] of value.entries()) {
        if (old instanceof Map) old.set(k, item);
        else old.add(item);
      }
    } else
      putBack(
        old,
        value,
        Object.keys({ ...old, ...value }).map((name) => [name]),
      );
  }
}

module.exports = { classes, restored, putBack };
