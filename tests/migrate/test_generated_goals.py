"""A quick sample of the generated programs for `--sdk` and `--model`."""

import pytest
from migrate import sweep


@pytest.mark.sample(6)
@pytest.mark.parametrize("seed", range(100, 105))
@pytest.mark.parametrize("goal", ["sdk", "luna", "astra"])
def test_it_behaves_as_before(goal, seed):
    verdict = sweep.judge(seed, goal)
    assert verdict.fate != "broken", "\n".join([*verdict.details, sweep.listing(seed, goal)])
