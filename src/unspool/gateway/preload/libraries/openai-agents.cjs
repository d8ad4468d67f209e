// The OpenAI Agents SDK. Its own tracing is not used, since programs and tests turn that off.
"use strict";

const { hooked, shielded } = require("../hooks.cjs");
const { Span, current, traced } = require("../spans.cjs");
const { tool } = require("../tools.cjs");

const framework = "openai-agents-js";
/** The `invoke` of each tool that `tool()` has made. */
const hookedTools = new WeakSet();
let isAgentTool = false;

/** @param {any} agent @param {InstanceType<typeof Span>} workflow @param {unknown} [input] */
function beginAgent({ name, instructions, tools, handoffs }, workflow, input) {
  const attrs = {
    instructions: typeof instructions === "string" ? instructions : undefined,
    tools: tools.map((/** @type {any} */ each) => each.name),
    handoffs: handoffs.map((/** @type {any} */ each) => each.agentName ?? each.name),
  };
  return new Span({ framework, kind: "agent", name, input, attrs, turns: true }, workflow).begin();
}

/** @param {any} state */
function pausesIn(state) {
  const items = /** @type {any[]} */ (state?._currentStep?.data?.interruptions ?? []);
  return items.map(({ name, rawItem }) => ({
    reason: `${name} needs approval`,
    payload: { name, arguments: rawItem.arguments },
    token: rawItem.callId ?? rawItem.id,
  }));
}

/** Not `finalOutput`, which logs a warning where there is none.
 * @param {any} result @returns {import("../types").Outcome} */
function outcomeOf({ state, cancelled }) {
  const { type, output } = state._currentStep ?? {};
  if (type === "next_step_final_output") return { output };
  return cancelled ? { status: "cancelled" } : { pauses: pausesIn(state) };
}

/** @type {import("../types").Hook} */
function run(proceed, [first, given, options], runner) {
  const name = runner.config.workflowName ?? "Agent workflow";
  const input = given?._currentAgent ? undefined : given; // It may be the state of a paused run.
  const attrs = { group: runner.config.groupId };
  const resumes = pausesIn(given).map(({ token }) => token);
  const workflow = new Span({ framework, kind: "workflow", name, input, attrs, resumes }).begin();
  let agent = beginAgent(given?._currentAgent ?? first, workflow, input);
  /** @param {import("../types").Outcome} [outcome] */
  function end(outcome = {}) {
    while (agent.next) agent = agent.next;
    agent.end(outcome);
    workflow.end({ ...outcome, pauses: [] });
  }
  return agent.run(proceed).then(
    (/** @type {any} */ result) => {
      const finish = () => end(shielded(() => outcomeOf(result)));
      if (!options?.stream) finish();
      else
        shielded(() =>
          result.completed.then(finish, (/** @type {unknown} */ error) =>
            end(workflow.failure(error)),
          ),
        );
      return result;
    },
    (/** @type {unknown} */ error) => {
      end(workflow.failure(error));
      throw error;
    },
  );
}

/** @type {import("../types").Hook} */
function handOff(proceed, [from, , , , , [first]]) {
  const [agent, to] = [current(), first?.handoff.agentName];
  if (!first || agent?.seen.kind !== "agent" || !agent.parent) return proceed();
  const workflow = agent.parent;
  const attrs = { from: from.name, to, call_id: first.toolCall.callId };
  return traced({ framework, kind: "handoff", name: to, attrs }, proceed, (_, span) => {
    const names = /** @type {string[]} */ (agent.seen.attrs?.handoffs);
    span.note("route", {
      to,
      source: from.name,
      mode: "handoff",
      candidates: names.map((name) => ({ name })),
    });
    return {};
  }).then((result) => {
    shielded(() => {
      if (!result.nextStep.newAgent) return;
      agent.end({});
      agent.next = beginAgent(result.nextStep.newAgent, workflow);
    });
    return result;
  });
}

/** @param {string} name @param {unknown} input @param {any} runContext @param {any} details */
function seenTool(name, input, runContext, details) {
  const attrs = { call_id: details?.toolCall?.callId };
  return {
    framework,
    kind: "tool",
    name,
    input,
    attrs,
    context: runContext?.context,
    signal: details?.signal,
  };
}

/** The program's own function is hooked, since the SDK turns what that throws into text.
 * @type {import("../types").Hook} */
function makeTool(proceed, [options]) {
  const runsAnAgent = isAgentTool;
  const execute = hooked(options.execute, (_, args) => {
    const [input, runContext, details] = args;
    const seen = seenTool(details?.toolCall?.name ?? made.name, input, runContext, details);
    const work = () => options.execute(...args);
    if (!runsAnAgent) return tool(seen, work);
    return traced({ ...seen, attrs: { ...seen.attrs, reentered: true } }, work, (output) => ({
      output,
    }));
  });
  const made = proceed([{ ...options, execute }]);
  hookedTools.add(made.invoke);
  return made;
}

/** For a tool that the program has written out as an object.
 * @type {import("../types").Hook} */
function invokeTool(proceed, [{ tool: given, input, runContext, details }]) {
  if (hookedTools.has(given.invoke)) return proceed();
  return tool(seenTool(given.name, input, runContext, details), () => proceed());
}

/** Shells and editors, of which the SDK is handed a stand-in for one turn.
 * @param {string} field @param {string} worker @returns {import("../types").Hook} */
function localTools(field, worker) {
  return (proceed, [agent, actions, runner, runContext, ...rest]) => {
    const copies = actions.map((/** @type {any} */ action) => {
      const { name, [worker]: own } = action[field];
      if (!own) return action;
      /** @param {unknown} _ @param {string} method */
      const get =
        (_, method) =>
        (/** @type {any[]} */ ...args) =>
          tool(seenTool(name, args[0], runContext, action), () => own[method](...args));
      const value = new Proxy({}, { get });
      return { ...action, [field]: Object.create(action[field], { [worker]: { value } }) };
    });
    return proceed([agent, copies, runner, runContext, ...rest]);
  };
}

/** It may run beside the agent's first turn, and so has no place in one.
 * @type {import("../types").Hook} */
function defineGuardrail(proceed, [guardrail]) {
  const execute = hooked(guardrail.execute, (check, [{ input, agentOutput }]) => {
    const seen = {
      framework,
      kind: "guardrail",
      name: guardrail.name,
      input: agentOutput ?? input,
    };
    const workflow = current()
      ?.upwards()
      .find((span) => span.seen.kind === "workflow");
    /** @param {any} verdict */
    const outcome = (verdict) => ({
      output: verdict.outputInfo,
      attrs: { triggered: Boolean(verdict.tripwireTriggered) },
    });
    return traced(seen, check, outcome, workflow);
  });
  return proceed([{ ...guardrail, execute }]);
}

/** @type {import("../types").Library} */
module.exports = {
  name: framework,
  files:
    /\/node_modules\/@openai\/agents-core\/dist\/(run|tool|agent|guardrail|runner\/\w+)\.m?js$/,
  serves: ["tool", "Agent.prototype.asTool"],
  hooks: {
    "Runner.prototype.run": run,
    executeHandoffCalls: handOff,
    tool: makeTool,
    invokeFunctionTool: invokeTool,
    "Agent.prototype.asTool": (proceed) => {
      isAgentTool = true;
      try {
        return proceed();
      } finally {
        isAgentTool = false;
      }
    },
    executeShellActions: localTools("shell", "shell"),
    executeApplyPatchOperations: localTools("applyPatch", "editor"),
    _runComputerActionAndScreenshot: (proceed, [, toolCall, runContext, signal]) =>
      tool(
        seenTool("computer", toolCall.actions ?? toolCall.action, runContext, { toolCall, signal }),
        () => proceed(),
      ),
    defineInputGuardrail: defineGuardrail,
    defineOutputGuardrail: defineGuardrail,
  },
};
