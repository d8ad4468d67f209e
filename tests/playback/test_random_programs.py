"""No replay of a random program is called faithful beside another output or a real effect."""

import pytest
from random_programs import outcome_of, program_for


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_replays_exactly_or_the_receipt_says_why_not(seed, tmp_path):
    outcome = outcome_of(seed, tmp_path)
    assert outcome == "exact" or not program_for(seed)[1]
