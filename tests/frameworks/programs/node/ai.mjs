import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import * as desk from "./desk.mjs";

const order = z.object({ order: z.int() });
const context = { cities: [] };
const tools = {
  weather: tool({
    inputSchema: z.object({ city: z.string() }),
    execute: (input, options) =>
      desk.weather(input, options.context ?? options.experimental_context),
  }),
  stock: tool({ inputSchema: order, execute: desk.stock }),
  refund: tool({
    inputSchema: order,
    async *execute(input) {
      yield "working";
      yield desk.refund(input);
    },
  }),
};

async function main() {
  const title = await generateText({ model: openai.chat("gpt-4o-mini"), prompt: "Name this." });
  console.log(title.text);
  const result = streamText({
    model: openai("gpt-4.1-mini"),
    system: desk.instructions,
    prompt: desk.question,
    tools,
    experimental_context: context,
    toolsContext: { weather: context },
    stopWhen: stepCountIs(8),
    providerOptions: { openai: { store: false } },
  });
  for await (const part of result.fullStream) {
    if (part.type === "text-delta") process.stdout.write(part.text);
    if (part.type === "tool-error") console.log(desk.excuse(part.error));
    if (part.type === "tool-result") console.log(part.preliminary ?? false, part.output);
  }
  console.log("", context);
  process.exit();
}

main();
