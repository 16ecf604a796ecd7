"""A quick sample of the generated programs. `make test-generated` runs thousands."""

import pytest
from migrate import generator, shapes, sweep


@pytest.mark.sample(1)
@pytest.mark.parametrize("first", range(3))
def test_rewritten_or_left_and_then_bridged(first):
    verdicts = [sweep.judge(seed) for seed in range(first, 24, 3)]
    for seed, fate, details in verdicts:
        assert fate != "broken", "\n".join([*details, sweep.listing(seed)])
    assert [verdict.fate for verdict in verdicts].count("rewritten") >= 3


def test_every_shape_is_drawn():
    drawn = {pair for seed in range(200) for pair in generator.choose(seed).items()}
    assert drawn == {(axis, shape) for axis, table in shapes.AXES.items() for shape in table}
