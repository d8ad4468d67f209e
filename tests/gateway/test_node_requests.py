"""A Node program's own requests: sent as if nobody watched, recorded, and served in a replay."""

import gzip
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from node_projects import needs_node, node_project

pytestmark = needs_node

ASK = """
import http from "node:http";
export const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
export const bodyOf = (content, more) =>
  JSON.stringify({ model: "gpt-4o-mini", messages: [{ role: "user", content }], ...more });
export const post = (content, more, init) =>
  fetch(url, { method: "POST", body: bodyOf(content, more), ...init });
export const ask = async (content) =>
  (await (await post(content)).json()).choices[0].message.content;
export const request = (address, body) => new Promise((resolve, reject) => {
  const read = async (response) => resolve(Buffer.concat(await response.toArray()));
  if (!body) return http.get(address, read).on("error", reject);
  const sent = http.request(address, { method: "POST" }, read).on("error", reject);
  sent.setHeader("content-length", body.length).write(body.slice(0, 9));
  sent.end(Buffer.from(body.slice(9)));
});
"""
IMPORT = 'import { ask, bodyOf, post, request, url } from "./ask.mjs";\n'


@pytest.fixture
def project(tmp_path):
    with node_project(tmp_path) as found:
        found.write("ask.mjs", ASK)
        found.program = lambda text: found.write("app.mjs", IMPORT + text)
        yield found


def test_no_endpoint_is_changed_and_one_in_the_code_is_recorded(project):
    project.program(f"""
        console.log(Object.keys(process.env).filter((name) => /_URL|_BASE|proxy/i.test(name)));
        console.log(process.env.ANTHROPIC_BASE_URL, process.env.no_proxy);
        const own = "{project.server.url}/v1/chat/completions";
        await (await fetch(own, {{ method: "POST", body: bodyOf("Hi.") }})).text();
    """)
    bare = project.bare("node", "app.mjs", OPENAI_BASE_URL=None, no_proxy=None)
    for flags in ([], ["--gateway"]):
        run = project.record("node", "app.mjs", flags=flags, OPENAI_BASE_URL=None, no_proxy=None)
        assert (project.done.stdout, run.totals.model_calls) == (bare.stdout, 1)


def test_with_the_flag_only_what_node_starts_is_pointed_at_the_gateway(project):
    project.write("own.env", f"OPENAI_BASE_URL={project.server.url}/v1")
    project.program("""
        import { execSync } from "node:child_process";
        console.log(await ask("Hi."));
        console.log(`${execSync("echo $OPENAI_BASE_URL $ANTHROPIC_BASE_URL")}`);
    """)
    command = ["node", "--env-file=own.env", "app.mjs"]
    project.record(*command, flags=["--gateway"], OPENAI_BASE_URL=None)
    _, own, pointed = project.done.stdout.rsplit(None, 2)
    assert own == f"{project.server.url}/v1" and "/anthropic_base_url" in pointed


def test_a_response_looks_and_reads_as_it_would_unwatched(project):
    project.program("""
        const reply = await post("Hi.");
        const copy = reply.clone();
        console.log(fetch.name, fetch.length, reply instanceof Response, copy.url === url);
        console.log(reply.status, reply.statusText, reply.type, reply.redirected, reply.bodyUsed);
        console.log((await reply.json()).model, (await copy.text()).length > 0, reply.bodyUsed);
        const reader = (await post("Hi.", { stream: true })).body.getReader({ mode: "byob" });
        let text = "";
        for (let read; !(read = await reader.read(new Uint8Array(7))).done; )
          text += Buffer.from(read.value);
        console.log(text.endsWith("data: [DONE]\\n\\n"));
        const asked = new Request(url, { method: "POST", body: bodyOf("As a request.") });
        console.log((await (await fetch(asked)).json()).choices[0].message.content);
        const bytes = { method: "POST", body: Buffer.from(bodyOf("As bytes.")) };
        console.log((await (await fetch(new URL(url), bytes)).json()).choices[0].message.content);
        await fetch("no address").catch((error) => console.log(error.message));
    """)
    bare = project.bare("node", "app.mjs")
    run = project.record("node", "app.mjs")
    assert project.done.stdout == bare.stdout and "Reply to: As bytes." in bare.stdout
    assert [span.status for span in run.spans if span.call] == ["ok"] * 4
    project.assert_replays()


def test_an_answer_that_is_never_read_still_counts(project):
    project.program('console.log((await post("Hi.")).status);')
    run = project.record("node", "app.mjs")
    assert (run.spans[0].status, run.totals.output_tokens) == ("ok", 4)
    project.assert_replays()
    assert project.last_run().spans[0].status == "ok"


def test_the_http_module_is_recorded_served_and_forked(project):
    project.program("""
        const question = process.env.QUESTION ?? "Hi.";
        console.log(JSON.parse(await request(url, bodyOf(question))).choices[0].message.content);
        console.log(`${await request(url, bodyOf("Go.", { stream: true }))}`.split("data:").length);
    """)
    run = project.record("node", "app.mjs")
    assert [span.call.reply.text for span in run.spans] == ["Reply to: Hi.", "Reply to: Go."]
    project.assert_replays()
    receipt, printed = project.replay("--on-mismatch", "live", QUESTION="Bye.")
    assert (receipt["status"], receipt["model_calls_served"]) == ("forked", 1)
    assert "Reply to: Bye." in printed and project.last_run().totals.model_calls == 2


def test_a_call_that_differs_is_refused_unless_the_replay_is_a_fork(project):
    project.program("""
        const reply = await post(process.env.QUESTION ?? "Hi.");
        console.log(reply.status, reply.headers.get("x-should-retry"), (await reply.json()).model);
    """)
    project.record("node", "app.mjs")
    receipt, printed = project.replay(QUESTION="Bye.")
    assert (receipt["status"], len(project.server.requests)) == ("diverged", 1)
    assert "400 false" in printed and "Bye." in receipt["mismatches"][0]
    receipt, printed = project.replay("--model", "gpt-4.1-mini")
    assert receipt["status"] == "forked" and "200 null gpt-4.1-mini-2025" in printed


def test_failures_and_abandoned_calls_happen_again(tmp_path):
    with node_project(tmp_path, fault="cut", delay=0.5) as project:
        project.write("ask.mjs", ASK)
        program = """
            const tell = (error) => console.log(error.name, error.message, error.cause?.code);
            await (await post("Cut.", { stream: true })).text().catch(tell);
            await post("Slow.", {}, { signal: AbortSignal.timeout(100) }).catch(tell);
            const reader = (await post("Enough.", { stream: true })).body.getReader();
            await reader.read().then(() => reader.cancel());
            const closed = "http://127.0.0.1:2/v1/chat/completions";
            await fetch(closed, { method: "POST", body: bodyOf("Nobody.") }).catch(tell);
            await request(closed, bodyOf("Nobody again.")).catch((e) => console.log(e.code));
        """
        project.write("app.mjs", IMPORT + program)
        bare = project.bare("node", "app.mjs")
        project.server._fault = "cut"
        run = project.record("node", "app.mjs")
        assert project.done.stdout == bare.stdout and "terminated" in bare.stdout
        models = [span for span in run.spans if span.call]
        assert [span.status for span in models[:2] + models[3:]] == [
            *("failed", "cancelled", "failed", "failed")
        ]
        assert str(models[3].error).startswith("TypeError: fetch failed")
        project.assert_replays()


def test_a_stream_that_stalls_and_is_given_up_ends_in_a_replay_too(project):
    class Stalling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(b'data: {"choices": [{"delta": {"content": "Well"}}]}\n\n')
            self.rfile.read()  # Until the client hangs up.

    project.program("""
        const reader = (await post("Hi.", { stream: true })).body.getReader();
        await reader.read();
        setTimeout(() => reader.cancel(), 50);
        console.log(await reader.read());
        // This one is dropped unread, and only the garbage collector hangs up.
        await post("Again.", { stream: true }).then(() => {});
        setInterval(gc, 20).unref();
    """)
    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            run = project.record("node", "--expose-gc", "app.mjs", OPENAI_BASE_URL=url)
        finally:
            server.shutdown()
    assert [span.status for span in run.spans] == ["cancelled"] * 2
    project.assert_replays()


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits += 1
        coding, body = self.server.answers[self.path]
        self.send_response(200)
        self.send_header("content-encoding", coding)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def test_a_request_after_a_reply_is_served_and_an_earlier_one_is_blocked(project):
    pack = "process.stdout.write(zlib.brotliCompressSync('in stock'))"
    answers = {"/br": ("br", subprocess.check_output(["node", "-e", pack]))}
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as shop:
        shop.visits, shop.answers = 0, answers | {"/gzip": ("gzip", gzip.compress(b"sold out"))}
        threading.Thread(target=shop.serve_forever).start()
        try:
            project.program(f"""
                import {{ brotliDecompressSync }} from "node:zlib";
                const shop = "http://127.0.0.1:{shop.server_port}";
                if (process.env.EARLY) await fetch(shop + "/other").catch(() => {{}});
                await ask("Hi.");
                console.log(await (await fetch(shop + "/gzip")).text());
                const got = await request(shop + "/br");
                // A replay serves it unpacked.
                console.log(`${{got.length == 8 ? got : brotliDecompressSync(got)}}`);
            """)
            project.record("node", "app.mjs")
            assert project.done.stdout == "sold out\nin stock\n"
            project.assert_replays()
            for rung in ("scratch", "python"):
                receipt, _ = project.replay(EARLY="1", rung=rung)
                assert "blocked a connection to 127.0.0.1" in receipt["mismatches"][0]
            assert shop.visits == 2
        finally:
            shop.shutdown()


def test_a_program_may_call_its_own_server(project):
    project.program("""
        import http from "node:http";
        import { once } from "node:events";
        const server = http.createServer(async (_, out) => out.end(await ask("Inside.")));
        await once(server.listen(0, "127.0.0.1"), "listening");
        await ask("First.");
        const own = `http://127.0.0.1:${server.address().port}/`;
        console.log(await (await fetch(own)).text(), `${await request(own)}`);
        process.exit();
    """)
    assert project.record("node", "app.mjs").totals.model_calls == 3
    project.assert_replays()


def test_secrets_that_the_program_loads_late_never_reach_the_disk(project):
    secrets = [f"Zq{number}xWv81kLmP4sTy" for number in range(2)]
    project.write("elsewhere/settings", secrets[0])
    project.write("app/.env.production", f"MAIL_PASSWORD={secrets[1]}")
    program = """
        import { readFileSync, writeFileSync } from "node:fs";
        import { ask } from "../ask.mjs";
        await ask("Before.");
        process.env.DB_PASSWORD = readFileSync("elsewhere/settings", "utf8");
        const mail = readFileSync("app/.env.production", "utf8").split("=")[1];
        console.log(await ask(`Why do ${process.env.DB_PASSWORD} and ${mail} fail?`));
        writeFileSync("notes.txt", `tried ${process.env.DB_PASSWORD}\\n`);
    """
    project.write("app/main.mjs", program)
    run = project.record("node", "app/main.mjs")
    assert all(secret in json.dumps(project.server.requests) for secret in secrets)
    assert "tried [REDACTED:secret]" in run.path.read_text()
    assert [secret for secret in secrets if secret in run.path.read_text()] == []


def test_a_replay_draws_the_same_numbers_and_a_new_run_others(project):
    project.program("""
        const draws = Array.from({ length: 100_000 }, Math.random);
        const tenths = Array(10).fill(0);
        for (const draw of draws) tenths[Math.floor(draw * 10)]++;
        console.log(new Set(draws).size, tenths.every((count) => Math.abs(count - 10_000) < 700));
        console.log(await ask(`${Math.random()}`));
    """)
    project.record("node", "app.mjs")
    first = project.done.stdout
    assert first.startswith("100000 true\n")
    project.assert_replays()
    project.record("node", "app.mjs")
    assert project.done.stdout != first


def test_kill_9_loses_nothing_that_had_happened(project):
    project.program("""
        console.log(await ask("Hi."));
        await post("Cut off.", { stream: true });
        process.kill(process.pid, "SIGKILL");
    """)
    run = project.record("node", "app.mjs", exits=-9)
    first, second = (span for span in run.spans if span.call)
    assert (run.status, first.call.reply.text) == ("interrupted", "Reply to: Hi.")
    assert second.call.prompt.messages[0].text == "Cut off."


def test_a_large_request_is_whole_though_the_program_exits_at_once(project):
    project.program("""
        await ask("word ".repeat(600_000) + "\\ud83d");
        process.exit();
    """)
    (call,) = (
        span.call for span in project.record("node", "app.mjs", warns=False).spans if span.call
    )
    assert len(call.reply.text) > 3_000_000


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGSTOP"])
def test_calls_go_straight_on_when_the_gateway_is_gone_or_stuck(project, signal):
    project.program(f"""
        import {{ readFileSync }} from "node:fs";
        const {{ ppid }} = process;
        const beside = readFileSync(`/proc/${{ppid}}/task/${{ppid}}/children`, "utf8");
        const gateway = beside.trim().split(" ").map(Number).find((pid) => pid !== process.pid);
        await ask("Hi.");
        process.kill(gateway, "{signal}");
        for (const n of [1, 2, 3]) console.log((await ask("word ".repeat(50_000) + n)).at(-1));
        if ("{signal}" === "SIGSTOP") process.kill(gateway, "SIGCONT");
    """)
    run = project.record("node", "app.mjs", warns=signal == "SIGKILL")
    assert project.done.stdout == "1\n2\n3\n"
    if signal == "SIGKILL":
        assert "the gateway ended before the program did" in project.done.stderr
    else:
        assert run.totals.model_calls == 4


def test_a_host_that_is_reached_in_another_way_is_named(project):
    project.program("""
        import net from "node:net";
        const { hostname, port } = new URL(url);
        net.connect(port, hostname).end();
    """)
    project.record("node", "app.mjs", warns=True)
    assert "past unspool's hooks; in Node it sees fetch, http and https" in project.done.stderr


@pytest.mark.parametrize(
    ("agent", "warns"), [("ai/7 ai-sdk-openai/4", True), ("google-genai-sdk/3", False)]
)
def test_a_library_with_no_hooks_is_known_by_its_own_name(project, agent, warns):
    headers = json.dumps({"headers": {"user-agent": agent}})
    project.program(f'await (await post("Hi.", {{}}, {headers})).text();')
    run = project.record("node", "app.mjs", warns=warns)
    assert run.info.get("unhooked") == (["the AI SDK"] if warns else None)


def test_each_call_can_be_a_run_and_content_can_be_left_out(project):
    project.program('console.log(await ask("About Oslo."), await ask("About Lima."));')
    run = project.record("node", "app.mjs", flags=["--no-content"])
    assert run.totals.input_tokens > 0 and "Oslo" not in run.path.read_text()
    run = project.record("node", "app.mjs", flags=["--each"])
    assert [(span.kind, span.status) for span in run.spans] == [("model", "ok")]
