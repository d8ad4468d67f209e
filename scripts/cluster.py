"""A throwaway OpenSearch cluster on loopback, for the team tests and benchmarks.

    python scripts/cluster.py [NODES]      # prints its URL, and runs until Ctrl-C

It uses the installation at $OPENSEARCH_HOME, or else installs one from conda-forge with micromamba.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from urllib.request import ProxyHandler, build_opener

VERSION = "3.5.0"
START_PATIENCE_S = 600
# OpenSearch refuses to run as root, and its stand-in cannot enter root's home.
AS_ROOT = os.geteuid() == 0
STAND_IN = {"user": 65534, "group": 65534, "extra_groups": []} if AS_ROOT else {}
CACHE = Path("/var/cache" if AS_ROOT else "~/.cache", "unspool-opensearch").expanduser()


def installation() -> dict[str, str]:
    """The variables that locate OpenSearch and its Java."""
    if "OPENSEARCH_HOME" in os.environ:
        names = ("OPENSEARCH_HOME", "OPENSEARCH_JAVA_HOME", "JAVA_HOME")
        return {name: os.environ[name] for name in names if name in os.environ}
    prefix = CACHE / "env"
    home = prefix / "libexec" / "opensearch"
    if not (home / "plugins").is_dir():
        if shutil.which("micromamba") is None:
            sys.exit("install micromamba, or set OPENSEARCH_HOME to an unpacked OpenSearch")
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix)]
        source = ["--override-channels", "--channel", "conda-forge", f"opensearch={VERSION}"]
        subprocess.run([*create, *source], check=True, stdout=sys.stderr)
        (home / "plugins").mkdir()  # The package lacks it. Made last, it marks a whole install.
    return {"OPENSEARCH_HOME": str(home), "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm")}


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [bound.getsockname()[1] for bound in sockets]


class Cluster:
    """Up inside a `with` block, and gone with its data after it. Nodes count from 0.

    `tuned` keeps Java's full compiler, which starts more slowly and then runs faster. A node
    refuses requests once 95% of its `heap` is in use, and the tests nearly fill 512 MB.
    """

    def __init__(self, nodes: int = 1, heap: str = "1g", tuned: bool = False) -> None:
        ports = free_ports(2 * nodes)
        self._http, self._transport = ports[:nodes], ports[nodes:]
        self._java = f"-Xms{heap} -Xmx{heap}" + ("" if tuned else " -XX:TieredStopAtLevel=1")
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self.nodes = nodes
        self.url = "http://" + ",".join(f"127.0.0.1:{port}" for port in self._http)

    def __enter__(self) -> Self:
        self._installed = installation()
        self._folder = Path(tempfile.mkdtemp(prefix="unspool-cluster-"))
        self._folder.chmod(0o755)
        try:
            for node in range(self.nodes):
                self._configure(node)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in list(self._processes):
            self.kill(node)
        shutil.rmtree(self._folder)

    def start(self) -> None:
        """Start the nodes that are down, and wait until all have joined."""
        for node in set(range(self.nodes)) - self._processes.keys():
            folder = self._folder / str(node)
            variables = {
                **self._installed,
                "PATH": os.defpath,
                "OPENSEARCH_PATH_CONF": str(folder),
                "OPENSEARCH_TMPDIR": str(folder / "tmp"),
                "OPENSEARCH_JAVA_OPTS": self._java,
            }
            with (folder / "output").open("wb") as output:
                self._processes[node] = subprocess.Popen(
                    [f"{variables['OPENSEARCH_HOME']}/bin/opensearch"],
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    **STAND_IN,
                )
        deadline = time.monotonic() + START_PATIENCE_S
        while not all(map(self._has_joined, self._http)):
            for node, process in self._processes.items():
                if process.poll() is not None or time.monotonic() > deadline:
                    said = (self._folder / str(node) / "output").read_text()[-3000:]
                    raise RuntimeError(f"node {node} did not start:\n{said}")
            time.sleep(1)

    def kill(self, node: int) -> None:
        process = self._processes.pop(node)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _configure(self, node: int) -> None:
        folder, stock = self._folder / str(node), Path(self._installed["OPENSEARCH_HOME"], "config")
        (folder / "tmp").mkdir(parents=True)
        shutil.copyfile(stock / "log4j2.properties", folder / "log4j2.properties")
        # Some stock options write into the installation, which may be read-only.
        options = (stock / "jvm.options").read_text().splitlines(keepends=True)
        kept = [line for line in options if "logs/" not in line and "HeapDump" not in line]
        (folder / "jvm.options").write_text("".join(kept))
        settings = {
            "cluster.name": self._folder.name,
            "node.name": f"'{node}'",
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "network.host": "127.0.0.1",
            "http.port": self._http[node],
            "transport.port": self._transport[node],
            "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in self._transport],
            "cluster.initial_cluster_manager_nodes": [str(n) for n in range(self.nodes)],
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        if (stock.parent / "plugins" / "opensearch-security").is_dir():
            settings["plugins.security.disabled"] = "true"
        lines = [f"{name}: {value}\n" for name, value in settings.items()]
        (folder / "opensearch.yml").write_text("".join(lines))
        for path in [folder, folder / "tmp"] if AS_ROOT else []:
            os.chown(path, STAND_IN["user"], STAND_IN["group"])

    def _has_joined(self, port: int) -> bool:
        query = f"wait_for_nodes={self.nodes}&wait_for_status=yellow&timeout=1s"
        with suppress(OSError):
            address = f"http://127.0.0.1:{port}/_cluster/health?{query}"
            build_opener(ProxyHandler({})).open(address, timeout=5).close()
            return True
        return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Cluster(*map(int, sys.argv[1:2])) as cluster:
        print(cluster.url, flush=True)
        signal.pause()
