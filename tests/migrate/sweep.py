"""Migrate generated programs, and judge each: rewritten, left or broken."""

import argparse
import collections
import multiprocessing
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from migrate import generator, oracle
from migrate.goals import GOALS
from migrate.project import Project
from migrate.running import MAX_SECONDS, Timeout, deadline

TOO_SLOW = f"migrate took over {MAX_SECONDS} s"


class Verdict(NamedTuple):
    seed: int
    fate: str
    details: list  # the codes if it was left, and what went wrong if it is broken


class Broken(Exception):
    pass


def judge(seed, goal="tools"):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        project = Project(Path(folder))
        project.write(GOALS[goal].generate(seed))
        try:
            codes = check(project, GOALS[goal])
        except Broken as error:
            return Verdict(seed, "broken", list(error.args))
    return Verdict(seed, "left" if codes else "rewritten", sorted(codes))


def check(project, goal=GOALS["tools"]):
    """Return the codes that the program was left with, or raise Broken."""
    original, before = project.read(), oracle.observe(project.root, goal.is_old(project))
    if flaws := oracle.flaws(before):
        raise Broken("the generated program is at fault", *flaws)
    outcome = migrate(project, *goal.flags)
    if outcome.status != bool(outcome.left):
        raise Broken(f"exit {outcome.status} with the codes {outcome.left}")
    flags = [*goal.flags, *["--bridge"] * bool(outcome.left)]
    if outcome.left and not goal.flags and project.read() != original:
        raise Broken("it was left, yet changed")
    if outcome.left and (bridged := migrate(project, *flags)).status:
        raise Broken(f"--bridge left {bridged.left}")
    is_bridged = any(
        b"import bridge" in data or b", bridge" in data for data in project.read().values()
    )
    after = oracle.observe(project.root, goal.is_old(project))
    if differences := goal.differences(before, after, is_bridged):
        raise Broken("bridged wrongly" if is_bridged else "rewritten wrongly", *differences)
    if "--sdk" in flags and goal.is_old(project):
        raise Broken("it is still on the old SDK")
    files = project.read()
    if migrate(project, *flags).status or project.read() != files:
        raise Broken("a second run found more to do")
    return outcome.left


def migrate(project, *flags):
    try:
        with deadline(MAX_SECONDS):
            return project.migrate(*flags, ".")
    except Timeout:
        raise Broken(TOO_SLOW) from None
    except AssertionError as error:
        raise Broken("migrate failed", str(error)) from None


def listing(seed, goal="tools"):
    shapes = [f"# {axis}: {shape}" for axis, shape in generator.choose(seed).items()]
    files = [f"\n# --- {name}\n{code}" for name, code in GOALS[goal].generate(seed).items()]
    return "\n".join([*shapes, *files])


def verdicts(seeds, goal):
    """Judge on all cores. A timeout may leave a thread running, so the workers are then replaced."""
    pending = set(seeds)
    while pending:
        with multiprocessing.Pool() as pool:
            for verdict in pool.imap_unordered(partial(judge, goal=goal), sorted(pending)):
                pending.remove(verdict.seed)
                yield verdict
                if TOO_SLOW in verdict.details:
                    break


def sweep(seeds, goal):
    fates, codes = collections.Counter(), collections.Counter()
    for seed, fate, details in verdicts(seeds, goal):
        fates[fate] += 1
        if fate == "left":
            codes.update(details)
        elif fate == "broken":
            print(f"seed {seed} is broken:", "\n    ".join(details), flush=True)
    print(", ".join(f"{fates[fate]} {fate}" for fate in ("rewritten", "left", "broken")))
    for code, count in codes.most_common():
        print(f"{count:7} left with {code}")
    if fates["broken"]:
        print("To see a program: make show-generated SEED=N GOAL=" + goal)
    return 1 if fates["broken"] else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--goal", choices=GOALS, default="tools")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--show", action="store_true", help="only print that seed's program")
    args = parser.parse_args()
    if args.show:
        print(listing(args.seed, args.goal))
    else:
        sys.exit(sweep(range(args.seed, args.seed + args.count), args.goal))
