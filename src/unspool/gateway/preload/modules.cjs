// Reach the functions of a library as its module loads, by one line that is added to its text.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { isProxy } = require("node:util/types");
const { hooked, shielded } = require("./hooks.cjs");
const { settings } = require("./link.cjs");
const { classes } = require("./restore.cjs");

const OURS = 'globalThis[Symbol.for("unspool")]';
// tsx turns an ES module into one function when it is required.
const TSX_START = String.raw`__filename=".*?";\(\(\)=>\{`;
const PROLOGUE = new RegExp(
  String.raw`^(?:#!.*\n|${TSX_START})?(?:\s|//.*\n|/\*[^]*?\*/|["']use \w+["'];?)*`,
);
const wantedClasses = settings.classes.filter((name) => /^\w+$/.test(name)).join("|");
const CLASS = new RegExp(
  String.raw`\bclass (${wantedClasses})\b|\b(${wantedClasses}) ?= ?class\b`,
  "g",
);

/** @type {import("./types").Library[]} */
let libraries = [];
const installed = new Set();

/** The names of those whose tools can be served, so far. */
function servingLibraries() {
  const serving = libraries.filter(({ name, serves }) =>
    serves?.every((target) => installed.has(`${name} ${target}`)),
  );
  return serving.map(({ name }) => name);
}

/** The added line calls this, and assigns what it gives to the declared name.
 * @param {number} index @param {string} target @param {any} declared @param {any} [exports] */
function install(index, target, declared, exports) {
  const { name, hooks } = libraries[index];
  const [first, ...path] = target.split(".");
  const last = path.pop();
  const holder = path.reduce((object, key) => object[key], declared);
  const original = last ? holder[last] : declared;
  // An ES module that is required may get the added line twice.
  if (typeof original !== "function" || isProxy(original)) return declared;
  const replacement = hooked(original, hooks[target]);
  if (last) holder[last] = replacement;
  else if (exports?.[first] === declared) Reflect.set(exports, first, replacement);
  installed.add(`${name} ${target}`);
  return last ? declared : replacement;
}

/** @param {string} source @param {number} index */
function withHooks(source, index) {
  const lines = Object.keys(libraries[index].hooks).flatMap((target) => {
    const [name, method] = target.split(".");
    const declaration = method
      ? `class ${name}\\b|\\b${name} ?= ?class\\b`
      : `function ?\\*? ?${name}\\(`;
    if (name !== "module" && !new RegExp(declaration).test(source)) return [];
    const call = `${OURS}.install(${index},"${target}",${name},typeof exports=="object"&&exports)`;
    return [`try{${method ? "" : `${name}=`}${call}}catch{}`];
  });
  if (!lines.length) return source;
  const isWrapped = new RegExp(`^${TSX_START}`).test(source);
  const end = isWrapped ? source.lastIndexOf("})()") : source.length;
  return `${source.slice(0, end)}\n;${lines.join("")}\n${source.slice(end)}`;
}

/** A replay serves instances of the classes that its recording names. This line comes first, as a
 * program's main module has not ended by the time that its tools are called.
 * @param {string} source */
function withClasses(source) {
  const finders = [...source.matchAll(CLASS)].map((found) => `()=>${found[1] ?? found[2]}`);
  if (!finders.length) return source;
  return source.replace(PROLOGUE, (prologue) => `${prologue};${OURS}?.classes.push(${finders});`);
}

/** @param {string} path @param {string | Buffer} content */
function changed(path, content) {
  const index = libraries.findIndex(({ files }) => files.test(path));
  if (index < 0 && !(wantedClasses && /\.[cm]?[jt]sx?$/.test(path))) return content;
  const source = index < 0 ? String(content) : withHooks(String(content), index);
  return wantedClasses ? withClasses(source) : source;
}

/** @param {string} path */
function mayChange(path) {
  return Boolean(wantedClasses) || libraries.some(({ files }) => files.test(path));
}

function hookLoader() {
  Module.registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      const isModule = loaded.format?.startsWith("module") && mayChange(url);
      if (!isModule) return loaded;
      const source = shielded(() =>
        changed(new URL(url).pathname, Buffer.from(/** @type {any} */ (loaded.source))),
      );
      return { ...loaded, source: source ?? loaded.source };
    },
  });
}

/** Node 20 and early releases of 22 lack `registerHooks`. Up to 24, the loader reads a module through
 * `node:fs`, with a URL and nothing else. */
function hookReading() {
  /** @type {import("./types").Hook} */
  function read(proceed, [url, options]) {
    const isWanted = url instanceof URL && !options && mayChange(url.pathname);
    if (!isWanted || !String(new Error().stack).includes("node:internal/modules/esm/"))
      return proceed();
    /** @param {Buffer} content */
    const change = (content) =>
      shielded(() => Buffer.from(changed(url.pathname, content))) ?? content;
    const content = proceed();
    return content instanceof Promise ? content.then(change) : change(content);
  }
  fs.readFileSync = hooked(fs.readFileSync, read);
  fs.promises.readFile = hooked(fs.promises.readFile, read);
}

/** @param {import("./types").Library[]} all */
function hook(all) {
  libraries = all;
  Object.defineProperty(globalThis, Symbol.for("unspool"), {
    value: { install, classes },
    configurable: true,
  });
  if (parseInt(process.versions.node) >= 25) hookLoader();
  else hookReading();
  const modules = /** @type {any} */ (Module.prototype);
  modules._compile = hooked(modules._compile, (proceed, [source, path, ...rest]) =>
    proceed([changed(path, source), path, ...rest]),
  );
}

module.exports = { hook, servingLibraries };
