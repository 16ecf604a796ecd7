import compileall
import gc
import os
import random
import ssl
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

TESTS = Path(__file__).parent

# By default Python looks for garbage after every 700 new objects, and the tests make many millions.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--update-programs",
        action="store_true",
        help="Write what `migrate` makes of each before program to its after file.",
    )
    parser.addoption(
        "--all",
        action="store_true",
        help="Run every case of the tests that are marked `sample`.",
    )


@pytest.hookimpl(trylast=True)  # after -k, so that a case that is asked for by name is run
def pytest_collection_modifyitems(config, items):
    """Keep `count` cases of each test that is marked `sample(count)`, the same ones every time."""
    if config.getoption("all"):
        return
    seen, dropped = Counter(), set()
    for item in sorted(items, key=lambda item: random.Random(item.name).random()):
        if marker := item.get_closest_marker("sample"):
            seen[item.function] += 1
            if seen[item.function] > marker.args[0]:
                dropped.add(item)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


def pytest_sessionstart(session):
    # Subprocesses write no bytecode, so each of them would compile these again.
    if not hasattr(session.config, "workerinput"):
        for package in ("toolschema", "codemods"):
            compileall.compile_dir(TESTS.parent / package, quiet=1)


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """`migrate` collects garbage itself, and would scan every library that is loaded each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def quick_children():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(TESTS / "children"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_certificates():
    """Loading them is most of the cost of a client, and every server here is plain HTTP."""
    with pytest.MonkeyPatch.context() as patch:
        for loader in ("load_verify_locations", "set_default_verify_paths"):
            patch.setattr(ssl.SSLContext, loader, lambda *args, **kwargs: None)
        yield
