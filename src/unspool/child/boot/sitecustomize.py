"""Python runs this before a program that `unspool run` started, and before its child processes.

It has to be valid in any Python 3, since the program's interpreter may not be unspool's.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_HOME = os.path.normpath(os.path.join(_HERE, *[os.pardir] * 3))


def _run_the_shadowed_one() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


def _borrow(name: str, folders: "list[str]") -> None:
    """Load one package from unspool's environment, and leave the rest of that out of sight."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec(name, folders)
    if spec is None or spec.loader is None:
        raise ImportError(name)
    sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except BaseException:
        for loaded in [key for key in sys.modules if key.split(".")[0] == name]:
            del sys.modules[loaded]
        raise


def _install() -> str:
    """An environment that uv made has no pip."""
    from importlib.util import find_spec
    from shlex import quote

    form = "{} -m pip install" if find_spec("pip") else "uv pip install --python {}"
    return form.format(quote(sys.executable)) + " 'msgspec>=0.19'"


def _record() -> None:
    try:
        if sys.version_info < (3, 11):  # noqa: UP036
            raise ImportError("Python is too old")
        try:
            import msgspec  # noqa: F401
        except ImportError:
            _borrow("msgspec", [os.environ.get("UNSPOOL_LIBRARIES", ""), _HOME])
        _borrow("unspool", [_HOME])
    except ImportError:
        old = sys.version_info < (3, 11)
        remedy = "unspool needs Python 3.11 or later" if old else f"to record it: {_install()}"
        sys.stderr.write(f"unspool: warning: {sys.executable} runs unrecorded; {remedy}\n")
        return
    from unspool.child.startup import start

    start()


sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _HERE]
try:
    _run_the_shadowed_one()
finally:
    if os.environ.get("UNSPOOL_JOIN"):
        _record()
