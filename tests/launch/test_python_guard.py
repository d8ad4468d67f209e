"""What a replay stops with no seal behind it, as in `with unspool.replay`."""

import os
import subprocess
import sys
import textwrap

import pytest

IN_A_BLOCK = """
with unspool.run("it") as run:
    work()
print("recorded", flush=True)
try:
    with unspool.replay(run.id) as receipt:
        work()
except unspool.ReplayMismatchError as error:
    print(error)
print(*receipt.lines(), sep="\\n")
"""
GET = 'b"GET / HTTP/1.1\\r\\n\\r\\n"'
WAYS = {
    "gevent": """
        from gevent import monkey; monkey.patch_all()
        import gevent, requests
        def work(): gevent.spawn(requests.post, URL + "/charge").join()
    """,
    "a thread that runs a library's function": """
        import requests, threading
        def work():
            thread = threading.Thread(target=requests.post, args=[URL + "/charge"])
            thread.start(), thread.join()
    """,
    "a socket of gevent's": f"""
        from gevent import socket as green
        def work():
            with green.create_connection(("127.0.0.1", PORT)) as s: s.send({GET}), s.recv(1)
    """,
    "the C type": f"""
        import _socket
        def work():
            s = _socket.socket(); s.connect(("127.0.0.1", PORT)); s.send({GET}), s.recv(1)
    """,
    "uvloop": f"""
        import asyncio, uvloop
        async def get():
            reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
            writer.write({GET}), await reader.read(1)
        def work(): uvloop.run(get())
    """,
    "a session that is kept alive": """
        import requests
        session = requests.Session()
        def work(): session.post(URL + "/charge")
    """,
    "a socket that was open already": f"""
        s = socket.create_connection(("127.0.0.1", PORT))
        def work(): s.sendall({GET}), s.recv(9999)
    """,
    "the file of such a socket": f"""
        file = socket.create_connection(("127.0.0.1", PORT)).makefile("rwb")
        def work(): file.write({GET}), file.flush(), file.readline()
    """,
}


def in_a_block(program, source):
    program.write(textwrap.dedent(source) + IN_A_BLOCK)
    env = os.environ | {"PORT": str(program.server.server_port), "no_proxy": "*"}
    options = {"cwd": program.folder, "env": env, "text": True, "timeout": 120}
    return subprocess.check_output([sys.executable, "app.py"], **options).partition("recorded")[2]


@pytest.mark.parametrize("how", WAYS)
def test_a_connection_is_stopped(program, how):
    said = in_a_block(program, WAYS[how])
    assert f"blocked a connection to {program.server.host}" in said
    assert " diverged " in said and len(program.server.sent) == 1


def test_it_names_the_children_that_it_cannot_watch_and_claims_no_more(program):
    said = in_a_block(
        program,
        """
        def work():
            subprocess.run([sys.executable, "-c", "pass"])
            subprocess.run(["echo", "served"])
            os.waitpid(os.posix_spawnp("true", ["true", "--password=hunter2"], {}), 0)
            subprocess.Popen("DB_PASSWORD=hunter2 false", shell=True).wait()
        """,
    )
    assert "2 programs not watched" in said and "guard: python" in said
    assert "not watched: true\n  not watched: false" in said
    assert "nothing live" not in said and "hunter2" not in said


def test_a_manager_and_a_server_of_its_own_work(program):
    said = in_a_block(
        program,
        """
        import multiprocessing
        def work():
            own = socket.create_server(("127.0.0.1", 0))
            with multiprocessing.Manager() as manager:
                socket.create_connection(own.getsockname()).sendall(b"x")
                print(manager.dict(answer=own.accept()[0].recv(1)))
        """,
    )
    assert " faithful " in said and "no live call seen" in said
