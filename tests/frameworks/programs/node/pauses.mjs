// Tools that wait for approval, run out of time, or are not made in the usual way.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { openai } from "@ai-sdk/openai";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as langchain from "langchain";
import { z } from "zod";

const schema = z.object({ order: z.int() });
const prompt = "Refund order 7.";
function refund({ order }) {
  appendFileSync("effects", "refund\n");
  return `refunded ${order}`;
}

agents.setTracingDisabled(true);
const model = "gpt-4o-mini";
const made = (name, more) => agents.tool({ name, description: "", parameters: schema, ...more });
const turnDown = async () => ({ behavior: { type: "rejectContent", message: "no" } });
const tools = [
  made("refund", { execute: refund, needsApproval: true }),
  made("forbidden", { execute: refund, inputGuardrails: [{ name: "no", run: turnDown }] }),
  made("slow", { execute: () => sleep(300, "late"), timeoutMs: 100 }),
  { ...made("by_hand", { execute: refund }), invoke: async () => refund({ order: 1 }) },
];
const clerk = new agents.Agent({ name: "clerk", model, tools });
const paused = await agents.run(clerk, prompt);
paused.state.approve(paused.interruptions[0]);
console.log((await agents.run(clerk, paused.state)).finalOutput);
await sleep(400);

const asking = (input) => (interrupt("May I?") ? refund(input) : "refused");
const graph = langchain.createAgent({
  model: new ChatOpenAI({ model }),
  tools: [langchain.tool(asking, { name: "refund", schema })],
  checkpointer: new MemorySaver(),
});
const config = { configurable: { thread_id: "one" } };
console.log((await graph.invoke({ messages: [prompt] }, config)).__interrupt__[0].value);
console.log((await graph.invoke(new Command({ resume: true }), config)).messages.at(-1).text);

// The AI SDK sends the arguments back to the model as the tool has left them.
const withDefault = (input) => refund(Object.assign(input, { limit: 10 }));
// Two streams at once, each with its own spans.
const streams = ["first", "second"].map((id) =>
  new ai.ToolLoopAgent({
    id,
    model: openai.chat(model),
    tools: { [`refund_${id}`]: ai.tool({ inputSchema: schema, execute: withDefault }) },
  }).stream({ prompt }),
);
console.log(await Promise.all(streams.map(async (stream) => (await stream).text)));
const extract = { method: "functionCalling", name: "order" };
console.log(await new ChatOpenAI({ model }).withStructuredOutput(schema, extract).invoke(prompt));
const failing = { model: openai.chat("gpt-4-32k"), prompt, onError() {} };
await ai.streamText(failing).consumeStream();
