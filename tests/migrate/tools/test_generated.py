"""A quick sample of the generated programs. `make test-generated` runs thousands."""

import functools

import pytest
from migrate import generator, shapes, sweep

SEEDS = range(24)

judge = functools.cache(sweep.judge)


@pytest.mark.parametrize("seed", SEEDS)
def test_rewritten_or_left_and_then_bridged(seed):
    verdict = judge(seed)
    assert verdict.fate != "broken", "\n".join([*verdict.details, sweep.listing(seed)])


def test_a_good_share_is_rewritten():
    assert [judge(seed).fate for seed in SEEDS].count("rewritten") >= 0.5 * len(SEEDS)


def test_every_shape_is_drawn():
    drawn = {pair for seed in range(200) for pair in generator.choose(seed).items()}
    assert drawn == {(axis, shape) for axis, table in shapes.AXES.items() for shape in table}
