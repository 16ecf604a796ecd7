"""A quick sample of the generated programs. `make test-generated` runs thousands."""

import functools

import pytest
from migrate import generator, shapes, sweep

# Seeds on which `migrate` is quick.
SEEDS = [1, 2, 8, 10, 11, 30, 41, 43, 44, 51, 52, 58, 68, 72, 78]
KNOWN_FAILURES = {
    25: "The finish reason that seeds the loop is not rewritten.",
    98: "A null result is read back as an empty string.",
    117: "A result in a generic base class keeps the function role.",
    171: "A reader of the function role is not rewritten.",
}

judge = functools.cache(sweep.judge)


def case(seed):
    reason = KNOWN_FAILURES.get(seed, "")
    return pytest.param(seed, marks=pytest.mark.xfail(bool(reason), reason=reason, strict=True))


@pytest.mark.parametrize("seed", [case(seed) for seed in sorted({*SEEDS, *KNOWN_FAILURES})])
def test_rewritten_or_left_and_then_bridged(seed):
    verdict = judge(seed)
    assert verdict.fate != "broken", "\n".join([*verdict.details, sweep.listing(seed)])


def test_a_good_share_is_rewritten():
    assert [judge(seed).fate for seed in SEEDS].count("rewritten") >= 0.4 * len(SEEDS)


def test_every_shape_is_drawn():
    drawn = {pair for seed in range(200) for pair in generator.choose(seed).items()}
    assert drawn == {(axis, shape) for axis, table in shapes.AXES.items() for shape in table}
