"""Writers push to two servers on three nodes, while one node and one server are killed."""

import itertools
import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest
from support import cli, write_program
from teams import NODES, eventually, own_cluster, server_process

import unspool
from unspool.catalog.base import Query, RunFilter
from unspool.catalog.cluster.catalog import ClusterCatalog
from unspool.model.errors import UnavailableError

pytestmark = pytest.mark.skipif(NODES < 3, reason="`make test-all` starts three nodes")

LONG_RUN = """
    import os, select, sys
    import unspool

    with unspool.run("long"):
        while not select.select([sys.stdin], [], [], 0.1)[0]:
            with unspool.span("marker", "tool", os.urandom(3000).hex(" ", 4)):
                pass
"""
SHORT_RUNS = """
    import os, select, sys, time
    import unspool

    while not select.select([sys.stdin], [], [], 0)[0]:
        with unspool.run("short"):
            for _ in range(3):
                with unspool.span("marker", "tool", os.urandom(300).hex(" ", 4)):
                    time.sleep(0.05)
            unspool.artifact("a.bin", os.urandom(2000))
"""


@contextmanager
def load_balancer(urls):
    """Round robin over the connections, among those that are in `urls` at the time."""
    turns = itertools.count()

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            port = int(urls[next(turns) % len(urls)].rpartition(":")[2])
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=copy, args=(self.request, server), daemon=True).start()
                copy(server, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as balancer:
        balancer.daemon_threads = True
        threading.Thread(target=balancer.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{balancer.server_address[1]}"
        balancer.shutdown()


def test_every_run_is_there_once_after_a_node_and_a_server_are_killed(tmp_path):
    cluster = own_cluster()
    url = f"{cluster.url}/faults?shards=3"
    catalog = ClusterCatalog(url)
    token = cli("token", "create", "fleet", "--write", "--store", url).stdout.strip()
    stores = [tmp_path / f"machine-{number}" for number in range(4)]

    def count():
        with suppress(UnavailableError):
            return len(catalog.runs(RunFilter()))
        return 0

    def wait_for_more():
        wanted = eventually(count) + 20
        eventually(lambda: count() >= wanted)

    with ExitStack() as stack:
        stack.callback(cluster.start)
        servers = [stack.enter_context(server_process("--store", url)) for _ in range(2)]
        addresses = [address for _, address in servers]
        front = stack.enter_context(load_balancer(addresses))
        writers = []
        for store, source in zip(stores, [LONG_RUN, *[SHORT_RUNS] * 3], strict=True):
            env = {"UNSPOOL_DIR": str(store), "UNSPOOL_PUSH": front, "UNSPOOL_TOKEN": token}
            command = [sys.executable, write_program(tmp_path, source, f"{store.name}.py")]
            writers.append(subprocess.Popen(command, env=os.environ | env, stdin=subprocess.PIPE))
            stack.callback(writers[-1].kill)
        wait_for_more()
        manager = catalog.connection.request("GET", "/_cat/cluster_manager", format="json")
        cluster.kill(int(manager[0]["node"]))
        servers[0][0].kill()
        wait_for_more()
        del addresses[0]  # Only now does the load balancer notice.
        wait_for_more()
        for writer in writers:
            writer.communicate(b"\n")
        for store in stores:
            options = ["--to", front, "--dir", store, "--patience", "2m"]
            assert cli("push", *options, env=os.environ | {"UNSPOOL_TOKEN": token}).returncode == 0

        runs = [unspool.load(path) for store in stores for path in store.glob("runs/*/*.jsonl")]
        listed = catalog.runs(RunFilter())
        assert sorted((run.id, run.status) for run in listed) == sorted((r.id, "ok") for r in runs)
        for run in runs:
            assert catalog.raw(run.id) == run.path.read_bytes()
            for artifact in run.artifacts:
                assert catalog.artifact(run.id, artifact.name) == artifact.path.read_bytes()
        hits = catalog.search(Query("marker", kind="tool", status="ok"))
        assert sorted(hit.span for hit in hits) == sorted(s.id for run in runs for s in run.spans)
