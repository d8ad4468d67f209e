// Carry the preload and the current span into child processes and workers.
"use strict";

const processes = require("node:child_process");
const threads = require("node:worker_threads");
const { hooked, shielded } = require("./hooks.cjs");
const { settings, address, send } = require("./link.cjs");
const { current } = require("./spans.cjs");
const { noteWrite } = require("./writes.cjs");

// Claude Code is native, and reads ANTHROPIC_BASE_URL for its endpoint.
const CLAUDE = /^(\S*sh -c )?(\S*\/)?claude( |$)/;
// Under Node 20 such a program may not read the preload, and would not start.
const RESTRICTED = /--(experimental-)?permission\b/;

/** Where a child belongs: `Address` in recorder/address.py.
 * @param {any} stdio */
function addressOfChild(stdio) {
  const piped = ["stdin", "stdout"].filter((_, number) => !shares(stdio, number));
  const spans = current()?.upwards() ?? [];
  const named = spans.filter(({ seen }) => ["agent", "step"].includes(seen.kind));
  return {
    ...address,
    span: spans[0]?.id ?? address.span,
    lane: [...address.lane, ...named.map(({ seen }) => seen.name).reverse()],
    taped: address.taped || Boolean(spans[0]?.isInTool),
    live: address.live || spans.some((span) => span.isLive),
    piped: [...new Set([...address.piped, ...piped])],
  };
}

/** An environment that the program made from scratch stays as it made it.
 * @param {NodeJS.ProcessEnv} given @param {string} command @param {any} stdio */
function environmentFor(given, command, stdio) {
  noteWrite();
  if (!given.UNSPOOL_JOIN) return given;
  const place = addressOfChild(stdio);
  const own = given.NODE_OPTIONS ?? "";
  /** @type {NodeJS.ProcessEnv} */
  const env = { ...given, UNSPOOL_JOIN: JSON.stringify(place) };
  if (RESTRICTED.test(command)) env.NODE_OPTIONS = own.replace(settings.option, "");
  else if (!own.includes(settings.option)) env.NODE_OPTIONS = `${settings.option} ${own}`;
  if (!settings.points_all && !CLAUDE.test(command)) return env;
  // See `Link.split` in calls/http/gateway_link.py.
  const mark = Buffer.from(JSON.stringify([place.span, place.private, place.lane])).toString("hex");
  for (const [name, { before, now }] of Object.entries(settings.pointed)) {
    if ((given[name] ?? null) !== before) continue; // The program has chosen another.
    env[name] = now.replace(new RegExp(`^${settings.base}/\\w+`), `$&~${mark}`);
  }
  return env;
}

/** Whether a child gets this standard stream of its parent.
 * @param {any} stdio @param {number} number */
function shares(stdio, number) {
  const stream = Array.isArray(stdio) ? stdio[number] : stdio;
  return stream === "inherit" || (stream?.fd ?? stream) === number;
}

/** A script's own `NODE_OPTIONS=...` would take the place of the preload.
 * @param {string} line */
function keepingThePreload(line) {
  const quoted = `'${settings.option.replaceAll("'", "'\\''")} '`;
  return line.replace(/^[^'"]*?\bNODE_OPTIONS=/, (start) => start + quoted);
}

/** @param {string[]} words @param {any} stdio */
function report(words, stdio) {
  const isNode = [process.execPath, "node"].includes(words[0]);
  // What lies among the packages is a library's own helper, such as esbuild.
  if (isNode || words[0].includes("/node_modules/")) return;
  const command = words[0].endsWith("sh") && words[1] === "-c" ? words[2] : words;
  send({ type: "spawn", parent: current()?.id, command, prints: shares(stdio, 1) });
}

/** @param {boolean} isPackageManager */
function hookProcesses(isPackageManager) {
  const child = /** @type {any} */ (processes.ChildProcess.prototype);
  child.spawn = hooked(child.spawn, (proceed, [options]) => {
    const { envPairs, stdio } = options;
    const pairs = envPairs.map((/** @type {string} */ pair) => pair.split(/=(.*)/s, 2));
    const env = environmentFor(Object.fromEntries(pairs), options.args.join(" "), stdio);
    const isScript = isPackageManager && options.args[1] === "-c";
    const args = isScript ? options.args.with(2, keepingThePreload(options.args[2])) : options.args;
    if (!isPackageManager) report(args, stdio);
    return proceed([
      { ...options, args, envPairs: Object.entries(env).map((pair) => pair.join("=")) },
    ]);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const exported = /** @type {any} */ (processes);
    exported[name] = hooked(exported[name], (proceed, [file, ...rest]) => {
      const args = rest.find(Array.isArray);
      const options = rest.find((given) => given && given !== args) ?? {};
      if (typeof file !== "string" || typeof options !== "object") return proceed();
      const words = name === "execSync" ? ["sh", "-c", file] : [file, ...(args ?? [])];
      const env = environmentFor(options.env ?? process.env, words.join(" "), options.stdio);
      if (!isPackageManager) report(words, options.stdio);
      return proceed([file, ...(args ? [args] : []), { ...options, env }]);
    });
  }
}

/** A worker starts with a copy of the environment. */
function hookWorkers() {
  threads.Worker = new Proxy(threads.Worker, {
    construct(target, [file, options], kind) {
      const given = options?.env ?? process.env;
      const env =
        current() &&
        given !== threads.SHARE_ENV &&
        shielded(() => environmentFor(given, "", "pipe"));
      return Reflect.construct(target, [file, env ? { ...options, env } : options], kind);
    },
  });
}

/** @param {boolean} isPackageManager */
function hook(isPackageManager) {
  // Other programs are pointed at the gateway. Node is watched from inside, and needs no detour.
  for (const [name, { before, now }] of Object.entries(settings.pointed)) {
    if (process.env[name]?.replace(/~[\da-f]+/, "") !== now) continue;
    if (before === null) delete process.env[name];
    else process.env[name] = before;
  }
  hookProcesses(isPackageManager);
  hookWorkers();
}

module.exports = { hook };
