import { ToolMessage } from "@langchain/core/messages";
import { Command, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import * as desk from "./desk.mjs";

const schema = z.object({ order: z.int() });
const model = new ChatOpenAI({ model: "gpt-4o-mini" });
// As a handoff does, it gives the whole conversation back.
function transfer(_, { state, toolCall }) {
  const answer = new ToolMessage({ content: "over to you", tool_call_id: toolCall.id });
  const update = { messages: [...state.messages, answer] };
  return new Command({ goto: "billing", graph: Command.PARENT, update });
}
const handoff = tool(transfer, { name: "transfer_to_billing", schema: z.object({}) });
const triage = createAgent({ name: "triage", model, tools: [handoff] });
const billing = createAgent({
  name: "billing",
  model,
  systemPrompt: desk.instructions,
  tools: [
    tool((input, { context }) => desk.weather(input, context), {
      name: "weather",
      schema: z.object({ city: z.string() }),
    }),
    tool(desk.stock, { name: "stock", schema }),
    tool(desk.refund, { name: "refund", schema }),
  ],
});
const graph = new StateGraph(MessagesAnnotation)
  .addNode("triage", triage.graph, { ends: ["billing"] })
  .addNode("billing", billing.graph)
  .addEdge(START, "triage")
  .compile({ name: "desk" });

async function main() {
  console.log((await model.invoke("Name this.")).text);
  const context = { cities: [] };
  const input = { messages: [{ role: "user", content: desk.question }] };
  const options = { streamMode: "messages", subgraphs: true, context };
  for await (const [, [piece]] of await graph.stream(input, options)) {
    if (piece.type === "ai") process.stdout.write(piece.text);
  }
  console.log("", context);
  process.exit();
}

main();
