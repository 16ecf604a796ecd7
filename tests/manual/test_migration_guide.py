"""The migration guide's own commands take its old project to a passing `verify --against`."""

import pytest
from manual.shell import check_commands, needs_shell
from migrate.sdks import OLD_SDK


@needs_shell
@pytest.mark.skipif(not OLD_SDK.exists(), reason="needs openai 0.28.1, which `make test` installs")
def test_the_guide_prints_what_it_shows(tmp_path):
    set_up, first_run, save, diff, migrate, against = check_commands(
        "docs/migration-guide.md", tmp_path
    )
    assert (first_run, save, diff) == (1, 1, 1)
    assert (set_up, migrate, against) == (0, 0, 0)
