"""What the gateway does with bytes: it passes them on as they come, and only where it should."""

import datetime
import gzip
import http.client
import json
import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import model_server
import pytest
from canned import HELLO, chat_reply, serving
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from unspool.calls.http import bodies
from unspool.calls.http.gateway_link import Link
from unspool.gateway import routes
from unspool.gateway.relay import _destination

CHAT = "/v1/chat/completions"
ASK = {"model": "gpt-4o-mini", "messages": HELLO}
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
FRAME = b'data: {"choices": [{"delta": {"content": "One"}}]}\n\n'


@contextmanager
def by_hand(talk):
    """A server for one connection, which `talk(socket, head)` answers once the request is in."""

    def serve():
        with listener.accept()[0] as connection:
            talk(connection, read_request(connection))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.join(60)
        assert not thread.is_alive()


def read_request(connection):
    with connection.makefile("rb") as file:
        line, headers = file.readline().decode(), http.client.parse_headers(file)
        return line.strip(), headers, file.read(int(headers.get("content-length", 0)))


def reply_with(connection, body):
    content = json.dumps(body).encode()
    connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(content), content))


def test_bytes_and_headers_pass_unchanged_and_no_header_is_kept(gateway):
    seen, sent = [], b'{ "model":"gpt-4o-mini",\n"messages": [] }'
    packed = gzip.compress(json.dumps(chat_reply()).encode())

    def talk(connection, request):
        seen.extend(request)
        head = b"HTTP/1.1 200 Fine\r\nContent-Encoding: gzip\r\nSet-Cookie: a=crumb\r\n\r\n"
        connection.sendall(head + packed)

    headers = {"Authorization": "Bearer opaque", "X-Own": "word", "Accept-Encoding": "br, gzip"}
    with by_hand(talk) as url, gateway(f"{url}/team") as client:
        response = client.post(f"{CHAT}?beta=a%20b", sent, headers)
        assert (response.read(), response.headers["set-cookie"]) == (packed, "a=crumb")
    line, given, body = seen
    assert (line, body) == (f"POST /team{CHAT}?beta=a%20b HTTP/1.1", sent)
    assert (given["authorization"], given["x-own"]) == ("Bearer opaque", "word")
    assert (given["host"], given["accept-encoding"]) == (url.removeprefix("http://"), "gzip")
    assert client.run.totals.input_tokens == 100
    token = client.address.path.split("/")[1]
    assert not any(word in client.run.path.read_text() for word in ("opaque", "crumb", token))


def test_a_piece_arrives_before_the_next_is_made_and_hanging_up_cancels_the_call(gateway):
    def talk(connection, request):
        connection.sendall(STREAM_HEAD + FRAME)
        assert connection.recv(1) == b""

    with by_hand(talk) as url, gateway(url) as client:
        response = client.post(CHAT, ASK | {"stream": True})
        assert response.read1() == FRAME
        response.close()
        client.connection.close()
    (call,) = (span for span in client.run.spans if span.call)
    assert (call.status, call.call.reply.text) == ("cancelled", "One")


def test_hanging_up_before_any_answer_reaches_the_upstream_too(gateway):
    asked, left = threading.Event(), threading.Event()

    def talk(connection, request):
        asked.set()
        with suppress(ConnectionError):
            connection.recv(1)
        left.set()

    with by_hand(talk) as url, gateway(url) as client:
        client.send(CHAT, ASK)
        assert asked.wait(60)
        client.connection.close()
        assert left.wait(60)
    assert [span.status for span in client.run.spans] == ["cancelled"]


def test_an_error_is_passed_on_and_its_retry_is_the_same_call(gateway):
    answers = [(429, {"retry-after": "7"}, {"error": {"message": "Slow down."}}), chat_reply()]
    with serving(lambda *_: answers.pop(0)) as server, gateway(server.url) as client:
        refused = client.post(CHAT, ASK)
        assert (refused.status, refused.headers["retry-after"]) == (429, "7")
        assert b"Slow down." in refused.read()
        assert client.ask(CHAT, **ASK)["usage"]
    (call,) = client.run.spans
    assert (call.status, [note.kind for note in call.notes]) == ("warning", ["retry"])


def test_a_stream_that_breaks_off_breaks_off_for_the_client(gateway):
    with model_server.start("cut") as server, gateway(server.url) as client:
        response = client.post(CHAT, ASK | {"stream": True})
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    assert [span.status for span in client.run.spans] == ["failed"]


def test_an_upstream_that_is_down_is_named(gateway):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with gateway(url) as client:
            response = client.post(CHAT, ASK)
            assert (response.status, url in response.read().decode()) == (502, True)
    assert [span.status for span in client.run.spans] == ["failed"]


def test_only_its_own_path_is_served(gateway):
    with serving(lambda *_: {}) as server, gateway(server.url) as client:
        token = client.address.path.split("/")[1]
        wrong = [CHAT, f"/{'0' * 32}/models{CHAT}", f"/{token}/other{CHAT}", server.url + CHAT]
        for target in wrong:
            connection = client.connect()
            connection.request("GET", target)
            assert connection.getresponse().status == 404
            connection.close()
    assert (server.sent, client.run.spans) == ([], [])


@pytest.mark.parametrize("large", ["request", "response"])
def test_a_body_past_the_limit_is_passed_on_and_marked_as_cut(gateway, monkeypatch, large):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 1000)
    padding = {"padding": "x" * 500_000}
    asked = ASK | (padding if large == "request" else {})
    answer = chat_reply() | (padding if large == "response" else {})
    with serving(lambda *_: answer) as server, gateway(server.url) as client:
        assert client.ask(CHAT, **asked) == answer
    assert json.loads(server.sent[0][2]) == asked
    lines = map(json.loads, client.run.path.read_text().splitlines())
    assert [line["type"] for line in lines if line.get("cut")] == [large]
    assert client.run.totals.model_calls == 1


def test_a_websocket_is_passed_on_and_said_to_be_unseen(gateway):
    def talk(connection, request):
        connection.sendall(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
        connection.sendall(connection.recv(4).upper())

    with by_hand(talk) as url, gateway(url) as client:
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
        client.connection.request("GET", f"{client.address.path}/v1/realtime", headers=upgrade)
        with client.connection.sock.makefile("rwb") as file:
            assert b"101" in file.readline() and http.client.parse_headers(file)["upgrade"]
            file.write(b"ping"), file.flush()
            assert file.read(4) == b"PING"
    assert "websocket" in client.run.problems[0]


def certificate_for(name, folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    (folder / "ca.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return str(folder / "ca.pem")


@pytest.mark.parametrize(("variable", "status"), [("NODE_EXTRA_CA_CERTS", 200), ("OTHER", 502)])
def test_it_goes_through_the_proxy_and_trusts_what_is_set(gateway, tmp_path, variable, status):
    certificate, seen = certificate_for("models.test", tmp_path), []
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)

    def proxy(connection, request):
        seen.extend((request[0], request[1]["proxy-authorization"]))
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with suppress(OSError), tls.wrap_socket(connection, server_side=True) as secure:
            read_request(secure)
            reply_with(secure, chat_reply())

    with by_hand(proxy) as url:
        env = {"HTTPS_PROXY": url.replace("//", "//ada:p%40ss@"), variable: certificate}
        with gateway("https://models.test", env) as client:
            response = client.post(CHAT, ASK)
            assert (response.status, bool(response.read())) == (status, True)
    assert seen == ["CONNECT models.test:443 HTTP/1.1", "Basic YWRhOnBAc3M="]


def test_a_client_of_anthropic_that_adds_no_version_gets_it(gateway, monkeypatch):
    with serving(lambda *_: {}) as server:
        monkeypatch.setattr("unspool.gateway.relay.ANTHROPIC", server.url)
        with gateway(server.url) as client:
            client.ask("/messages", messages=HELLO), client.ask("/v1/messages", messages=HELLO)
    assert [path for _, path, _ in server.sent] == ["/v1/messages"] * 2


@pytest.mark.parametrize(
    ("url", "env", "is_taken"),
    [
        ("https://models.test/v1", {}, True),
        ("https://models.test/v1", {"ALL_PROXY": "socks5://proxy.test"}, False),
        ("https://models.test", {"ALL_PROXY": "socks5://proxy.test", "no_proxy": ".test"}, True),
        ("https://ada:word@models.test", {}, False),
        ("models.test:port", {}, False),
    ],
)
def test_an_address_that_it_cannot_stand_in_for_is_left_alone(url, env, is_taken):
    listener, _, urls = routes.open_entrance({"models": url}, env, "")
    listener.close()
    assert bool(urls) == is_taken


def test_a_client_is_told_not_to_ask_its_proxy_for_the_gateway():
    assert routes.past_the_proxy({}) == {}
    found = routes.past_the_proxy({"https_proxy": "http://proxy.test", "NO_PROXY": "a.test"})
    assert found == {"no_proxy": "a.test,127.0.0.1", "NO_PROXY": "a.test,127.0.0.1"}


def test_codex_goes_to_the_host_of_its_sign_in():
    origins = {"codex": "https://api.test", "codex_account": "https://chat.test"}
    link, signed_in = Link("http://127.0.0.1:1/a", origins), {"chatgpt-account-id": "a"}
    assert _destination(link, "codex", "/v1/responses", {}) == (origins["codex"], "/v1/responses")
    found = _destination(link, "codex", "/v1/responses", signed_in)
    assert found == (origins["codex_account"], "/backend-api/codex/responses")
