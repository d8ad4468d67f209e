"""No file of the source imports another that leads back to it, not even for a type."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_the_source_has_no_circle_of_files():
    graph = grimp.build_graph("unspool", cache_dir=None)
    # The package itself only lists the public names, each of which loads on first use.
    files = graph.modules - {"unspool"}
    imports = {file: graph.find_modules_directly_imported_by(file) for file in files}
    assert "unspool.recorder.spans" in imports["unspool.recorder.start"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))
