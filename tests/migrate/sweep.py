"""Migrate generated programs, and judge each: rewritten, left or broken."""

import argparse
import collections
import multiprocessing
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from migrate import generator, oracle
from migrate.project import Project
from migrate.running import MAX_SECONDS, Timeout, deadline

TOO_SLOW = f"migrate took over {MAX_SECONDS} s"


class Verdict(NamedTuple):
    seed: int
    fate: str
    details: list  # the codes if it was left, and what went wrong if it is broken


class Broken(Exception):
    pass


def judge(seed):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        project = Project(Path(folder))
        project.write(generator.generate(seed))
        try:
            codes = check(project)
        except Broken as error:
            return Verdict(seed, "broken", list(error.args))
    return Verdict(seed, "left" if codes else "rewritten", sorted(codes))


def check(project):
    """Return the codes that the program was left with, or raise Broken."""
    original, before = project.read(), oracle.observe(project.root)
    if flaws := oracle.flaws(before):
        raise Broken("the generated program is at fault", *flaws)
    outcome = migrate(project)
    if outcome.status != bool(outcome.left):
        raise Broken(f"exit {outcome.status} with the codes {outcome.left}")
    flags = ["--bridge"] if outcome.left else []
    if outcome.left and project.read() != original:
        raise Broken("it was left, yet changed")
    if outcome.left and (bridged := migrate(project, *flags)).status:
        raise Broken(f"--bridge left {bridged.left}")
    if differences := oracle.differences(before, oracle.observe(project.root), bool(flags)):
        raise Broken("bridged wrongly" if flags else "rewritten wrongly", *differences)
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


def listing(seed):
    shapes = [f"# {axis}: {shape}" for axis, shape in generator.choose(seed).items()]
    files = [f"\n# --- {name}\n{code}" for name, code in generator.generate(seed).items()]
    return "\n".join([*shapes, *files])


def verdicts(seeds):
    """Judge on all cores. A timeout may leave a thread running, so the workers are then replaced."""
    pending = set(seeds)
    while pending:
        with multiprocessing.Pool() as pool:
            for verdict in pool.imap_unordered(judge, sorted(pending)):
                pending.remove(verdict.seed)
                yield verdict
                if TOO_SLOW in verdict.details:
                    break


def sweep(seeds):
    fates, codes = collections.Counter(), collections.Counter()
    for seed, fate, details in verdicts(seeds):
        fates[fate] += 1
        if fate == "left":
            codes.update(details)
        elif fate == "broken":
            print(f"seed {seed} is broken:", "\n    ".join(details), flush=True)
    print(", ".join(f"{fates[fate]} {fate}" for fate in ("rewritten", "left", "broken")))
    for code, count in codes.most_common():
        print(f"{count:7} left with {code}")
    if fates["broken"]:
        print("To see a program: make show-generated SEED=N")
    return 1 if fates["broken"] else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--show", action="store_true", help="only print that seed's program")
    args = parser.parse_args()
    if args.show:
        print(listing(args.seed))
    else:
        sys.exit(sweep(range(args.seed, args.seed + args.count)))
