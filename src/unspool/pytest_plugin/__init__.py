"""`@pytest.mark.unspool`: record a test's model and tool calls once, and replay them from then on.

Pytest loads this for every suite, so the rest of unspool is imported only for a marked test.
"""

pytest_plugins = [f"{__name__}.{name}" for name in ("marked", "collecting", "shared_fixtures")]
