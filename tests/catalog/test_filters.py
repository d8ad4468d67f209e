import datetime
import time

import pytest

import unspool
from unspool.catalog.filters import parse_since


@pytest.mark.parametrize("text", ["2026-03-04", "2026/3/4", " 4 March 2026", "Mar 4, 2026"])
def test_a_date_may_be_spelt_in_several_ways(text):
    assert parse_since(text) == datetime.datetime(2026, 3, 4).timestamp()


def test_an_age_counts_back_and_an_ambiguous_date_is_refused():
    assert parse_since("2 Hours ago") == pytest.approx(time.time() - 7200, abs=60)
    with pytest.raises(unspool.UnspoolError, match="year first"):
        parse_since("03/04/2026")
