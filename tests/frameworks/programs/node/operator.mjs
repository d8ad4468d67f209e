// An agent with a shell, an editor and a computer, which uploads its trace to the model's server.
import { appendFileSync } from "node:fs";
import * as sdk from "@openai/agents";

const endpoint = `${process.env.OPENAI_BASE_URL}/traces/ingest`;
const uploader = new sdk.BatchTraceProcessor(new sdk.OpenAITracingExporter({ endpoint }));
sdk.setTraceProcessors([uploader]);

const doing = (name, result) => async () => (appendFileSync("effects", `${name}\n`), result);
const listed = { stdout: "a.txt", stderr: "", outcome: { type: "exit", exitCode: 0 } };
const screen = { environment: "browser", dimensions: [8, 8], screenshot: doing("look", "AAAA") };
for (const act of "click doubleClick scroll type wait move keypress drag".split(" ")) {
  screen[act] = doing(act);
}
const tools = [
  sdk.shellTool({ shell: { run: doing("shell", { output: [listed] }) } }),
  sdk.applyPatchTool({ editor: { deleteFile: doing("delete", { status: "completed" }) } }),
  sdk.computerTool({ computer: screen }),
];
const agent = new sdk.Agent({ name: "operator", model: "computer-use-preview", tools });
console.log((await sdk.run(agent, "Tidy up.")).finalOutput);
await uploader.forceFlush();
