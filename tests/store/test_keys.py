"""The keys of `model/keys.py` are those that the page on the format explains."""

import re

import pytest
from support import ROOT

from unspool.model.keys import Attr, Info

PAGE = (ROOT / "docs" / "reference" / "format.md").read_text()


@pytest.mark.parametrize(
    ("keys", "heading"), [(Attr, "attribute"), (Info, "in the header's `data`")]
)
def test_each_key_is_declared_and_explained_once(keys, heading):
    rows = PAGE.partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    explained = [name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])]
    declared = [
        value for name, value in vars(keys).items() if name.isupper() and type(value) is str
    ]
    assert sorted(explained) == sorted(declared)
