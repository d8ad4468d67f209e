// Tools that give and change all kinds of value, write a file, and start other programs.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isMainThread, Worker } from "node:worker_threads";
import { Document } from "@langchain/core/documents";
import { BaseRetriever } from "@langchain/core/retrievers";
import { StructuredTool, tool } from "@langchain/core/tools";
import { entrypoint, InMemoryStore } from "@langchain/langgraph";
import { fetch } from "undici";
import { z } from "zod";

class Order {
  constructor(id) {
    this.id = id;
  }
  get label() {
    return `order ${this.id}`;
  }
}

class Shelf extends BaseRetriever {
  lc_namespace = [];
  async _getRelevantDocuments(query) {
    appendFileSync("effects", "shelf\n");
    return [new Document({ pageContent: `all about ${query}` })];
  }
}

class Counter extends StructuredTool {
  name = "count";
  schema = z.object({});
  async _call() {
    appendFileSync("effects", "count\n");
    return 1;
  }
}

class Doubler extends Counter {
  async _call() {
    return 2 * (await super._call());
  }
}

async function ask(content) {
  const body = JSON.stringify({ model: "gpt-4o-mini", messages: [{ role: "user", content }] });
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    body,
  });
  return (await reply.json()).choices[0].message.content;
}

function call(name, work, config) {
  const logged = (...args) => (appendFileSync("effects", `${name}\n`), work(...args));
  return tool(logged, { name, schema: z.object({}) }).invoke({}, config);
}

async function main() {
  const everything = {
    when: new Date(5),
    big: 2n ** 70n,
    nothing: undefined,
    odd: [NaN, -Infinity, null, "\ud83d"],
    map: new Map([[1, new Set([new Order(7)])]]),
    bytes: [Buffer.from("abc"), new Uint16Array([1, 2])],
    link: new URL("https://example.test/a").href,
    $t: "no tag",
  };
  const given = await call("everything", () => everything);
  console.dir(given, { depth: 9 });
  console.log([...given.map.get(1)][0].label, await call("nothing", () => {}));
  console.log(await new Counter().invoke({}), await new Doubler().invoke({}));
  console.log(await new Shelf().invoke("tea"));

  const cause = Object.assign(new RangeError("too far"), { code: "E_FAR" });
  await call("fails", () => Promise.reject(new TypeError("no", { cause }))).catch((error) =>
    console.log(error instanceof TypeError, `${error}`, `${error.cause}`, { ...error.cause }),
  );
  await call("throws_text", () => Promise.reject("just text")).catch(console.log);

  const sum = {
    get total() {
      return 5;
    },
  };
  const unusual = [sum, new Proxy({ id: 7 }, {}), Object.assign(new Order(8), { send() {} })];
  console.log(JSON.stringify(await call("unusual", () => unusual)));

  const store = new InMemoryStore();
  const remember = (_, config) => (
    config.writer("half way"),
    config.store.put(["a"], "b", { c: 1 })
  );
  const graph = entrypoint({ name: "memory", store }, (_, config) =>
    call("remember", remember, config),
  );
  for await (const event of await graph.stream(1, { streamMode: "custom" })) console.log(event);
  console.log((await store.get(["a"], "b")).value);

  const client = { send() {} };
  const context = { seen: new Set(), order: new Order(1), log: [], old: 1, client };
  await call("draws", Math.random);
  console.error(await ask(`${Math.random()}`));
  const { log, seen } = context;
  function change(_, { context }) {
    context.seen.add("Ada");
    context.order.id = 2;
    context.log.push(new Date(0));
    delete context.old;
  }
  await call("change", change, { context });
  console.log(context, log, seen, context.client.send === client.send, context.order.label);

  rmSync("report.txt", { force: true });
  await call("report", () => writeFileSync("report.txt", "all is well"));
  console.log(readFileSync("report.txt", "utf8"));

  const self = new URL(import.meta.url);
  console.log(await call("child", () => `${execFileSync("node", [self.pathname, "child"])}`));
  console.log(await call("worker", async () => (await once(new Worker(self), "exit"))[0]));
  console.log(await ask("Through undici."));
}

if (!isMainThread) await ask("From a worker.");
else if (process.argv[2] === "child") console.log(await ask("From a child."));
else await main();
