"""A bridge that an earlier `migrate --vendor-bridge` wrote is still known, and known unedited."""

from pathlib import Path

import pytest

BRIDGE = "openai_bridge.py"
EARLIER = Path(__file__).with_name("bridge_of_an_earlier_release.txt").read_text().encode()
APP = """\
import openai
from openai_bridge import bridge

bridge(openai.chat.completions.create)(model="gpt-4o", messages=[], functions=[{"name": "f"}])
"""


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_it_is_kept_out_of_analysis_and_updated_on_request(project, newline):
    earlier = EARLIER.replace(b"\n", newline)
    project.write({"app.py": APP, BRIDGE: earlier})
    outcome = project.migrate()
    assert (outcome.status, outcome.report["changed"]) == (0, [])

    outcome = project.migrate("--vendor-bridge", ".")
    assert (outcome.status, outcome.report["changed"]) == (0, [BRIDGE])
    assert "bridge-edited" not in outcome.notes
    assert project.read()[BRIDGE] != earlier


def test_an_edit_to_it_is_noticed(project):
    project.write({"app.py": APP, BRIDGE: EARLIER + b"# mine\n"})
    outcome = project.migrate("--vendor-bridge", ".")
    assert outcome.report["changed"] == []
    assert "bridge-edited" in outcome.notes
