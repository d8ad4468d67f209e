import { appendFileSync } from "node:fs";
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const weather = tool({
  description: "The weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => {
    appendFileSync("ran", `${city}\n`);
    return `sunny in ${city}`;
  },
});

const askScout = tool({
  description: "Ask the scout.",
  inputSchema: z.object({ task: z.string() }),
  execute: async ({ task }) => {
    const model = openai.chat("gpt-4o-mini");
    const options = { system: "You scout.", tools: { weather }, stopWhen: stepCountIs(5) };
    return (await generateText({ model, prompt: task, ...options })).text;
  },
});

const prompt = 'Plan a trip. Ask "How are Lima and Oslo?"';
const title = await generateText({ model: anthropic("claude-haiku-4-5"), prompt: "Name this chat." });
const plan = streamText({
  model: openai("gpt-4.1-mini"),
  prompt,
  tools: { ask_scout: askScout },
  stopWhen: stepCountIs(5),
  providerOptions: { openai: { store: false } },
});
console.log(title.text, "|", await plan.text);
