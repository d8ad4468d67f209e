import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";
import * as desk from "./desk.mjs";

setTracingDisabled(true);
const order = z.object({ order: z.int() });
const model = "gpt-4.1-mini";
const billing = new Agent({
  name: "billing",
  model,
  instructions: desk.instructions,
  tools: [
    tool({
      name: "weather",
      description: "",
      parameters: z.object({ city: z.string() }),
      execute: (input, { context }) => desk.weather(input, context),
    }),
    tool({
      description: "",
      parameters: order,
      execute: desk.stock,
      errorFunction: (_, error) => desk.excuse(error),
    }),
    tool({ description: "", parameters: order, execute: desk.refund }),
  ],
});
const polite = {
  name: "polite",
  execute: async () => ({ tripwireTriggered: false, outputInfo: 1 }),
};
const triage = new Agent({ name: "triage", model, handoffs: [billing], inputGuardrails: [polite] });
const namer = new Agent({ name: "namer", model });
const lead = new Agent({ name: "lead", model, tools: [namer.asTool({ toolName: "ask_namer" })] });

async function main() {
  console.log((await run(lead, "Name this.")).finalOutput);
  const context = { cities: [] };
  const result = await run(triage, desk.question, { stream: true, context });
  for await (const text of result.toTextStream()) process.stdout.write(text);
  console.log("", context);
  process.exit();
}

main();
