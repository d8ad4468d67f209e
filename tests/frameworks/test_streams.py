"""A stream is one span, which ends when the program has read it or left it."""

import pytest
from desks import recorded


@pytest.mark.xdist_group("crewai")
@pytest.mark.parametrize("how", ["crewai_crew", "crewai_flow"])
def test_the_call_that_only_opens_a_stream_has_no_span(how, tmp_path):
    run = recorded("crewai", "streams", tmp_path, how).run
    assert [(span.kind, span.output) for span in run.roots] == [("workflow", "Bye.")]


@pytest.mark.xdist_group("smolagents")
def test_a_generator_that_yields_while_it_is_closed_is_cancelled(tmp_path):
    run = recorded("smolagents", "streams", tmp_path, "smolagents_abandoned").run
    assert (run.status, run.roots[0].status) == ("ok", "cancelled")
