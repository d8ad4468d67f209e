"""Node's agent libraries, on the oldest Node that is supported and on the current one."""

import base64
import json
import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from environments import HERE, node_folder, node_modules
from node_projects import needs_node, node_project
from scripted.script import decide
from support import outline

pytestmark = needs_node

PROGRAMS = HERE / "programs" / "node"
_BOTH = (
    *("@openai/agents@0.20.0", "@langchain/core@1.5.1", "@langchain/langgraph@1.7.5"),
    *("langchain@1.6.7", "zod@4.6.7", "tsx@4.23.18", "esbuild@0.28.2"),
)
PACKAGES = {
    20: (
        *_BOTH,
        "ai@6.0.347",
        "@ai-sdk/openai@3.0.141",
        "@langchain/openai@1.5.8",
        "undici@6.21.3",
    ),
    26: (*_BOTH, "ai@7.1.21", "@ai-sdk/openai@4.0.145", "@langchain/openai@1.8.5", "undici@8.14.1"),
}
EFFECTS = ["Lima", "Oslo", "refund", "stock"]
on_each_node = pytest.mark.parametrize("major", PACKAGES)
of_each_library = pytest.mark.parametrize("library", ["ai", "agents", "langchain"])


@contextmanager
def desk(tmp_path, major):
    with node_project(tmp_path, node_folder(major)) as project:
        shutil.copytree(PROGRAMS, project.folder, dirs_exist_ok=True)
        os.symlink(
            node_modules(f"node-{major}-packages", PACKAGES[major]), project.folder / "node_modules"
        )
        yield project


def assert_is_true(project, library):
    run, counts = project.run, project.server.counts()
    assert outline(run) == (HERE / "trees" / f"node_{library}.txt").read_text().splitlines()
    for figure in ("model_calls", "input_tokens", "output_tokens"):
        assert getattr(run.totals, figure) == counts[figure]
    (stock,) = (span for span in run.spans if span.name == "stock")
    assert (stock.error.type, stock.error.message) == ("OutOfStock", "order 7 is sold out")
    assert project.effects == EFFECTS and "cities: [ 'Oslo', 'Lima' ]" in project.done.stdout
    return stock.error.where


@on_each_node
@of_each_library
def test_a_program_is_recorded_truly_and_replayed(tmp_path, major, library):
    with desk(tmp_path, major) as project:
        project.record("node", f"{library}.mjs")
        assert assert_is_true(project, library) == "desk.mjs:23"
        for rung in ("scratch", "copy", "python"):
            assert project.assert_replays(rung=rung)["tool_calls_served"] >= 4
        assert project.bare("node", f"{library}.mjs").stdout == project.done.stdout


@on_each_node
@of_each_library
@pytest.mark.parametrize("kind", ["commonjs", "module"])
def test_typescript_through_npm_and_tsx(tmp_path, major, library, kind):
    with desk(tmp_path, major) as project:
        for name in ("desk", library):
            source = (PROGRAMS / f"{name}.mjs").read_text()
            project.write(f"{name}.ts", source.replace("./desk.mjs", "./desk"))
        scripts = {"start": f"tsx {library}.ts"}
        project.write("package.json", json.dumps({"type": kind, "scripts": scripts}))
        project.record("npm", "start", "--silent")
        assert assert_is_true(project, library) == "desk.ts:23"
        project.assert_replays()


def regressing(talk):
    """After a change of the prompt, the model refunds another order."""
    decision = decide(talk)
    if "generous" in talk.system and decision == [("refund", {"order": 7})]:
        return [("refund", {"order": 8})]
    return decision


@of_each_library
def test_an_eval_finds_a_regression_and_a_fork_takes_an_answer(tmp_path, library):
    with desk(tmp_path, 26) as project:
        project.server.script = regressing
        run = project.record("node", f"{library}.mjs")
        assert project.unspool("keep", run.id, "--suite", "desk").returncode == 0

        def verdict(**variables):
            done = project.unspool("eval", "desk", **variables)
            return done.returncode, done.stdout

        calls = len(project.server.requests)
        assert "1 same" in verdict()[1] and len(project.server.requests) == calls
        status, said = verdict(INSTRUCTIONS="You work at a desk, politely.")
        assert status == 0 and "1 same" in said and len(project.server.requests) > calls, said
        for rung in ("scratch", "python"):
            status, said = verdict(INSTRUCTIONS="Be generous.", rung=rung)
            assert status == 1 and "1 worse" in said and "refund(order=8)" in said, said

        (stock,) = (span for span in run.spans if span.name == "stock")
        receipt, printed = project.replay("--set", f"{stock.row}=plenty")
        assert receipt["status"] == "forked" and "plenty; refunded 7" in printed, printed
        assert project.effects == EFFECTS
        receipt, _ = project.replay("--live-tool", "refund")
        assert (len(receipt["live"]), project.effects.count("refund")) == (1, 2)


BY_NAME = """
    import { createGateway, generateText, stepCountIs, streamText, tool } from "ai";
    import { z } from "zod";
    import * as desk from "./desk.mjs";

    globalThis.AI_SDK_DEFAULT_PROVIDER = createGateway({ baseURL: process.env.URL, apiKey: "no" });
    const refund = tool({ inputSchema: z.object({ order: z.int() }), execute: desk.refund });
    const model = "openai/gpt-4o-mini";
    const asked = { model, prompt: "Order 7.", tools: { refund }, stopWhen: stepCountIs(3) };
    console.log((await generateText(asked)).text, await streamText(asked).text);
"""


@on_each_node
def test_a_model_that_is_given_by_its_name_alone(tmp_path, major):
    with desk(tmp_path, major) as project:
        project.write("app.mjs", BY_NAME)
        project.env["URL"] = project.server.url
        run, counts = project.record("node", "app.mjs"), project.server.counts()
        assert project.done.stdout == "Answer: refunded 7 Answer: refunded 7\n"
        assert (run.totals.model_calls, run.totals.input_tokens) == (4, counts["input_tokens"])
        assert run.totals.cost_usd == pytest.approx(
            (counts["input_tokens"] * 0.15 + counts["output_tokens"] * 0.6) / 1e6
        )
        *_, last = (span for span in run.spans if span.call)
        assert [message.role for message in last.call.prompt.messages] == [
            "user",
            "assistant",
            "tool",
        ]
        assert (last.name, last.call.reply.text) == ("openai/gpt-4o-mini", "Answer: refunded 7")
        project.assert_replays()
        assert "refunded 7 Mine.\n" in project.replay("--set", f"{last.row}=Mine.")[1]
        receipt, _ = project.replay("--model", "openai/gpt-4.1-mini")
        assert (receipt["status"], len(receipt["live"])) == ("forked", 4)
        assert project.server.requests[-1]["model"] == "openai/gpt-4.1-mini"


class Operator(BaseHTTPRequestHandler):
    """A model that uses a shell, an editor and a computer, one in each turn."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.paths.append(self.path)
        made = {"id": "item", "call_id": f"call_{len(self.server.paths)}", "status": "completed"}
        patch = {"type": "delete_file", "path": "a.txt"}
        steps = [
            {"type": "shell_call", "action": {"commands": ["ls"]}},
            {"type": "apply_patch_call", "operation": patch},
            {
                "type": "computer_call",
                "action": {"type": "screenshot"},
                "pending_safety_checks": [],
            },
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "Done."}],
            },
        ]
        turn = sum(item.get("type", "").endswith("_output") for item in body.get("input", ()))
        reply = json.dumps({"id": "resp", "output": [made | steps[turn]]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(reply)


def test_shells_editors_and_computers_are_served_and_a_replay_uploads_no_trace(tmp_path):
    with desk(tmp_path, 26) as project, ThreadingHTTPServer(("127.0.0.1", 0), Operator) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever).start()
        try:
            project.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
            del project.env["OPENAI_AGENTS_DISABLE_TRACING"]
            run = project.record("node", "operator.mjs")
            assert server.paths == [*["/v1/responses"] * 4, "/v1/traces/ingest"]
            tools = [span.name for span in run.spans if span.kind == "tool"]
            assert tools == ["shell", "apply_patch", "computer"] and len(project.effects) == 3
            project.assert_replays()
            project.record("node", "operator.mjs", flags=["--no-upload"])
            assert server.paths[5:] == ["/v1/responses"] * 4
        finally:
            server.shutdown()


@on_each_node
def test_beside_a_loader_of_the_users(tmp_path, major):
    with desk(tmp_path, major) as project:
        project.write(
            "loader.mjs", "export const load = (url, context, next) => next(url, context);"
        )
        register = """
            import { register } from "node:module";
            register("./loader.mjs", import.meta.url);
            await import("./old.cjs");
        """
        project.write("register.mjs", register)
        project.write("old.cjs", "console.log(typeof require.cache, typeof require.extensions);")
        command = ["node", "--import", "./register.mjs", "ai.mjs"]
        project.record(*command)
        assert_is_true(project, "ai")
        project.assert_replays()
        assert project.bare(*command).stdout == project.done.stdout


def test_a_bundled_program_is_said_to_be_one_and_its_tools_are_contained(tmp_path):
    with desk(tmp_path, 26) as project:
        bundle = ["node_modules/.bin/esbuild", "--bundle", "--platform=node", "ai.mjs"]
        assert project.bare(*bundle, "--outfile=out.cjs").returncode == 0
        run = project.record("node", "out.cjs", warns=True)
        assert project.done.stderr.count("the AI SDK is bundled") == 1
        assert all(span.inferred for span in run.spans if span.kind == "tool")
        receipt, _ = project.replay(UNSPOOL_ALLOW_WRITES="")
        assert (receipt["status"], len(receipt["ran_again"])) == ("faithful", 4)
        refused = project.unspool("replay", run.id, rung="python")
        assert refused.returncode == 2 and "would really run again" in refused.stderr
        assert project.effects == EFFECTS


def test_a_hook_that_has_gone_missing_lets_no_tool_reach_the_world(tmp_path):
    with desk(tmp_path, 26) as project:
        project.record("node", "ai.mjs")
        # As after a release that has renamed the function, the added line finds nothing.
        rename = """
            require("node:module").registerHooks({ load(url, context, next) {
              const loaded = next(url, context);
              if (!url.includes("/ai/dist/")) return loaded;
              const source = `${loaded.source}`.replace("try{executeToolCall=", "try{throw 0;");
              return { ...loaded, source };
            } });
        """
        project.write("rename.cjs", rename)
        variables = {"NODE_OPTIONS": "--require ./rename.cjs"}
        receipt, _ = project.replay(rung="python", **variables)
        assert "could not be hooked as in the recording" in receipt["mismatches"][0]
        receipt, _ = project.replay(UNSPOOL_ALLOW_WRITES="", **variables)
        assert "tool stock, outside Python" in receipt["ran_again"]
        assert project.effects == EFFECTS

        run = project.record("node", "ai.mjs", **variables)
        tools = [span for span in run.spans if span.kind == "tool"]
        assert len(tools) == 4 and all(span.inferred for span in tools)


@on_each_node
@pytest.mark.parametrize("program", ["values", "pauses"])
def test_what_tools_give_and_do_is_served_as_it_was(tmp_path, major, program):
    with desk(tmp_path, major) as project:
        bare = project.bare("node", f"{program}.mjs")
        assert bare.returncode == 0, bare.stderr
        run = project.record("node", f"{program}.mjs")
        assert project.done.stdout == bare.stdout
        assert outline(run) == (HERE / "trees" / f"node_{program}.txt").read_text().splitlines()
        (project.folder / "report.txt").unlink(missing_ok=True)
        for rung in ("scratch", "copy"):
            project.assert_replays(rung=rung)
        assert not (project.folder / "report.txt").exists()


def test_a_secret_among_a_tools_bytes_is_masked(tmp_path):
    program = """
        import { tool } from "@langchain/core/tools";
        await tool(() => Buffer.from(`key ${process.env.SHOP_TOKEN}`), { name: "read" }).invoke("");
    """
    with desk(tmp_path, 26) as project:
        project.write("app.mjs", program)
        (span,) = project.record("node", "app.mjs", SHOP_TOKEN="Zq7xWv81kLmP4sTy").spans
        assert base64.b64decode(span.output) == b"key [REDACTED:secret]"


def test_what_cannot_be_served_as_it_was_has_the_same_json_and_is_called_inexact(tmp_path):
    program = """
        import { tool } from "@langchain/core/tools";
        const row = Object.defineProperty({ id: 7, mail: "unseen" }, "toJSON", { value: () => 7 });
        const context = { rows: Array.from({ length: 30_000 }, (_, id) => ({ id })), seen: [] };
        const read = (_, { context }) => (context.seen.push(1), [row, /a/]);
        console.log(JSON.stringify(await tool(read, { name: "read" }).invoke("", { context })));
        const config = { params: { appid: process.pid + "unseen" } };
        const fail = () => Promise.reject(Object.assign(new Error("404"), { config, status: 404 }));
        await tool(fail, { name: "get" }).invoke("").catch((error) => console.log(error.status));
        console.log(context.seen, context.rows.length);
        const { z } = await import("zod");
        await tool(() => z.string().parse(1), { name: "parse" }).invoke("").catch((error) => {
          console.log(error instanceof z.ZodError, error.issues[0].code, `${error}`, error.message);
        });
    """
    with desk(tmp_path, 26) as project:
        project.write("app.mjs", program)
        stored = project.record("node", "app.mjs").path.read_text()
        assert "unseen" not in stored and len(stored) < 20_000
        receipt, printed = project.replay()
        assert receipt["output"] == "same" and "[7,{}]\n404\n[ 1 ] 30000\n" in printed
        assert "true invalid_type" in printed
        assert [words.partition(": ")[2] for words in receipt["inexact"]] == [
            "the context's rows is too large to watch, so no change to it is made",
            "JSON in place of an object with toJSON",
            "only the fields of a RegExp",
        ]


def test_a_stream_that_nobody_reads_to_its_end_lets_the_replay_end(tmp_path):
    program = """
        import { openai } from "@ai-sdk/openai";
        import { streamText } from "ai";
        const prompt = "Go on. ".repeat(200);
        const result = streamText({ model: openai.chat("gpt-4o-mini"), prompt });
        console.log((await result.textStream.getReader().read()).value);
    """
    with desk(tmp_path, 26) as project:
        project.write("app.mjs", program)
        assert project.record("node", "app.mjs").spans[0].status == "cancelled"
        project.assert_replays()
