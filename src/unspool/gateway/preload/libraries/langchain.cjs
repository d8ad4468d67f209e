// LangChain.js and LangGraph.js.
"use strict";

const { hooked } = require("../hooks.cjs");
const { Span, current, traced } = require("../spans.cjs");
const { tool } = require("../tools.cjs");

const framework = "langchain-js";
const BRANCH = "branch:to:";
const hookedMethods = new WeakSet();
/** @type {WeakMap<object, any>} The graph or the tool that each span stands for. */
const owners = new WeakMap();
/** @type {WeakMap<object, unknown[]>} What the nodes of a graph have paused to ask. */
const questions = new WeakMap();

/** LangGraph pauses, and hands over to a graph above, by throwing.
 * @param {any} error */
function statusOf(error) {
  if (error?.is_bubble_up) return error.name === "ParentCommand" ? "ok" : "paused";
}

/** A subclass brings the method that does the work, inside the handling of errors and callbacks.
 * @param {string} method @param {(self: any, args: any[]) => import("../types").SeenTool} see
 * @returns {import("../types").Hook} */
function servedBy(method, see) {
  /** @type {import("../types").Hook} */
  function hook(proceed, args, self) {
    const here = current();
    if (here && owners.get(here.seen) === self) return proceed(); // A call of `super`.
    const seen = see(self, args);
    owners.set(seen, self);
    return tool(seen, (outlets) => proceed(withOutlets(args, outlets)));
  }
  return (proceed, _, self) => {
    let holder = self;
    while (!Object.hasOwn(holder, method)) holder = Object.getPrototypeOf(holder);
    if (!hookedMethods.has(holder[method])) {
      hookedMethods.add((holder[method] = hooked(holder[method], hook)));
    }
    return proceed();
  };
}

/** A graph's stream, and its store if that is in memory: a write to any other would be real.
 * @param {any} config */
function outletsOf(config) {
  const { writer, store } = config ?? {};
  const isInMemory = /^(In)?MemoryStore$/.test((store?.store ?? store)?.constructor.name);
  return {
    ...(writer && { writer }),
    ...(isInMemory && { put: store.put.bind(store), delete: store.delete.bind(store) }),
  };
}

/** @param {any[]} args @param {Record<string, Function>} outlets */
function withOutlets(args, { writer, ...writes }) {
  if (!writer && !writes.put) return args;
  const [input, manager, config, ...rest] = args;
  /** @param {any} store @param {any} key */
  const get = (store, key) => (Object.hasOwn(writes, key) ? writes[key] : store[key]);
  const store = writes.put && { store: new Proxy(config.store, { get }) };
  return [input, manager, { ...config, ...(writer && { writer }), ...store }, ...rest];
}

/** @param {any} self @param {any[]} args @returns {import("../types").SeenTool} */
function seeTool({ name }, [input, , config]) {
  const state = config?.state ?? config?.configurable?.__pregel_scratchpad?.currentTaskInput;
  return {
    framework,
    kind: "tool",
    name,
    input,
    attrs: { call_id: config?.toolCall?.id },
    context: config?.context,
    signal: config?.signal,
    outlets: outletsOf(config),
    // A handoff gives them back, and LangGraph knows them by ids that each run makes anew.
    known: Array.isArray(state?.messages) ? state.messages : [],
    statusOf,
  };
}

/** @type {import("../types").Hook} */
function runGraph(proceed, [{ loop, config }], graph) {
  const { nodes, name } = graph;
  const isAgent = Boolean(nodes.model_request ?? (nodes.agent && nodes.tools));
  // A graph in a node pauses with the one above it, and is known by that one's thread.
  const thread = loop.isNested ? undefined : config.configurable?.thread_id?.toString();
  const seen = {
    framework,
    kind: isAgent ? "agent" : "workflow",
    name: name ?? (isAgent ? "agent" : "LangGraph"),
    input: loop.input,
    attrs: { group: thread },
    resumes: thread && loop.isResuming ? [thread] : [],
    statusOf,
  };
  const asked = /** @type {unknown[]} */ ([]);
  owners.set(seen, graph);
  questions.set(seen, asked);
  return traced(seen, proceed, () => {
    if (loop.status === "done") return { output: loop.output };
    const payload = asked.length > 1 ? asked : asked[0];
    const reason = asked.length ? "interrupt" : "breakpoint";
    return { output: loop.output, pauses: [{ reason, payload, token: thread }] };
  });
}

/** A node's output is what it wrote to the state. It gives its error back, and does not throw it.
 * @type {import("../types").Hook} */
function runNode(proceed, [task]) {
  if (task.name === "__start__") return proceed();
  const here = current();
  const branches = here && owners.get(here.seen)?.builder?.branches?.[task.name];
  return traced(
    { framework, kind: "step", name: task.name, statusOf },
    proceed,
    ({ result, error }, span) => {
      /** @type {[string, any][]} */
      const writes = task.writes;
      const targets = writes.filter(([key]) => key.startsWith(BRANCH) || key === "__pregel_tasks");
      const names = targets.map(([key, send]) => send?.node ?? key.slice(BRANCH.length));
      const command = error?.command ?? [result].flat().find((each) => each?.goto?.length);
      if (command) {
        const to = [command.goto].flat().map((each) => each.node ?? each);
        span.note("route", { to: to.length > 1 ? to : to[0], source: task.name, mode: "command" });
        // An agent leaves its own graph for another node of the one above.
        for (const name of error && here?.seen.kind === "agent" ? to : []) {
          const attrs = { from: here?.seen.name, to: name };
          new Span({ framework, kind: "handoff", name, attrs }, span).begin().end({});
        }
      } else if (branches && !error && here.seen.kind !== "agent") {
        span.note("route", {
          to: names.length > 1 ? names : (names[0] ?? null),
          source: task.name,
          mode: "conditional",
        });
      }
      for (const { value } of error?.interrupts ?? []) questions.get(here?.seen ?? {})?.push(value);
      if (error) return span.failure(error);
      return { output: Object.fromEntries(writes.filter((write) => !targets.includes(write))) };
    },
  );
}

/** @type {import("../types").Library} */
module.exports = {
  name: framework,
  files:
    /\/node_modules\/@langchain\/(core\/dist\/(tools|retrievers)\/index|langgraph\/dist\/pregel\/(index|retry))\.c?js$/,
  serves: ["StructuredTool.prototype.call"],
  hooks: {
    "StructuredTool.prototype.call": servedBy("_call", seeTool),
    "BaseRetriever.prototype.invoke": servedBy("_getRelevantDocuments", (self, [query]) => ({
      framework,
      kind: "retrieval",
      name: self.constructor.name,
      input: { query },
    })),
    "Pregel.prototype._runLoop": runGraph,
    _runWithRetry: runNode,
  },
};
