// The Vercel AI SDK, 6 and 7.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { Span, traced } = require("../spans.cjs");
const { tool } = require("../tools.cjs");

const framework = "vercel-ai";
/** @type {AsyncLocalStorage<string>} The function that runs a tool is not told its name. */
const toolName = new AsyncLocalStorage();

/** @param {string} name @param {any} options @returns {import("../types").Seen} */
function agent(name, options) {
  const tools = Object.entries(options.tools ?? {});
  const instructions = options.instructions ?? options.system;
  const input = options.prompt ?? options.messages;
  const answers = [input?.at?.(-1)?.content].flat();
  return {
    framework,
    kind: "agent",
    name: (options.telemetry ?? options.experimental_telemetry)?.functionId ?? options.id ?? name,
    input,
    attrs: {
      instructions: typeof instructions === "string" ? instructions : undefined,
      tools: tools.map(([each]) => each),
    },
    resumes: answers.map((/** @type {any} */ part) => part?.approvalId).filter(Boolean),
    turns: tools.length > 0,
    hasOwnTools: tools.some(([, each]) => each && !each.execute && each.type !== "provider"),
  };
}

/** @param {any[]} parts */
function pausesIn(parts) {
  const asking = parts.filter(({ type }) => type === "tool-approval-request");
  return asking.map(({ approvalId, toolCall: { toolName, input } }) => ({
    reason: `${toolName} needs approval`,
    payload: { name: toolName, arguments: input },
    token: approvalId,
  }));
}

/** Its work goes on in the stream, so the span ends with that.
 * @type {import("../types").Hook} */
function streamText(proceed, [options]) {
  const span = new Span(agent("streamText", options));
  /** @type {import("../types").Outcome & {output: string}} */
  let outcome = { output: "" };
  const watcher = {
    /** @param {any} part @param {TransformStreamDefaultController} controller */
    transform(part, controller) {
      if (part.type === "start-step") outcome = { output: "" };
      if (part.type === "text-delta") outcome.output += part.text;
      if (part.type === "error") Object.assign(outcome, span.failure(part.error));
      if (part.type === "abort") outcome.status = "cancelled";
      if (part.approvalId) outcome.pauses = [...(outcome.pauses ?? []), ...pausesIn([part])];
      if (["finish", "abort"].includes(part.type)) span.end(outcome);
      controller.enqueue(part);
    },
    flush: () => void (outcome.error && span.end(outcome)),
    /** @param {unknown} error */
    cancel: (error) => span.end(error ? span.failure(error) : { status: "cancelled" }),
  };
  const watch = () => new TransformStream(watcher);
  const experimental_transform = [options.experimental_transform ?? [], watch].flat();
  try {
    return span.begin().run(() => proceed([{ ...options, experimental_transform }]));
  } catch (error) {
    span.end(span.failure(error));
    throw error;
  }
}

/** @type {import("../types").Hook} */
async function* executeTool(proceed, [call]) {
  const { input, options } = call;
  const name = toolName.getStore();
  if (name === undefined) return yield* proceed();
  const result = await tool(
    {
      framework,
      kind: "tool",
      name,
      input,
      attrs: { call_id: options?.toolCallId },
      context: options?.context ?? options?.experimental_context,
      signal: options?.abortSignal,
      endsWithItem: true,
    },
    // Version 6 is given the function, and 7 the tool.
    () => (call.execute ? call : call.tool).execute(input, options),
  );
  const execute = () => result;
  yield* proceed([{ ...call, execute, tool: { execute } }]);
}

/** @type {import("../types").Library} */
module.exports = {
  name: framework,
  files: /\/node_modules\/(ai|@ai-sdk\/provider-utils)\/dist\/[^/]+\.m?js$/,
  serves: ["executeToolCall", "executeTool"],
  hooks: {
    generateText: (proceed, [options]) =>
      traced(agent("generateText", options), proceed, (result) => ({
        output: result.text,
        pauses: pausesIn(result.content),
      })),
    generateObject: (proceed, [options]) =>
      traced(agent("generateObject", options), proceed, (result) => ({ output: result.object })),
    streamText,
    streamTextLowMemory: streamText,
    executeToolCall: (proceed, [{ toolCall }]) => toolName.run(toolCall.toolName, proceed),
    executeTool: (proceed, args, self) => {
      const [{ execute, tool }] = args;
      return typeof (execute ?? tool.execute) === "function"
        ? executeTool(proceed, args, self)
        : proceed();
    },
  },
};
