import compileall
import ssl
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
        "--verify-all",
        action="store_true",
        help="Run `verify` on every example and migrated program, in every scenario.",
    )


def pytest_sessionstart(session):
    # Subprocesses write no bytecode, so each of them would compile these again.
    if not hasattr(session.config, "workerinput"):
        for package in ("toolschema", "codemods"):
            compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)


@pytest.fixture(scope="session", autouse=True)
def no_certificates():
    """Loading them is most of the cost of a client, and every server here is plain HTTP."""
    with pytest.MonkeyPatch.context() as patch:
        for loader in ("load_verify_locations", "set_default_verify_paths"):
            patch.setattr(ssl.SSLContext, loader, lambda *args, **kwargs: None)
        yield
