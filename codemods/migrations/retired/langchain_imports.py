"""Find the imports that the newest LangChain lacks, in a project that has not pinned it.

from langchain.chat_models import ChatOpenAI    # langchain 1 has no such name
"""

import re

from ...api.frameworks import LANGCHAIN_1
from ...report import Finding
from ...sources.pins import Pins
from ...sources.project import Project
from ..findings import location_of_match
from ..imported import find_imports

# In a notebook, a line starts after a quote.
_LANGCHAIN_IMPORT = re.compile(
    rb"""(?m)^[ \t"]*from[ ]langchain(?:\.(?P<module>\w+)(?:\.(?P<inner>\w+))?[\w.]*)?
        [ ]+import[ ]+(?:\((?:\s|\\n",\s*")*)?(?P<name>\w+)""",
    re.VERBOSE,
)


def find_unpinned_langchain(project: Project) -> list[Finding]:
    """Return each file's first import that fails on langchain 1, if pip would install that."""
    files = [path for path in project.python_files if b"from langchain" in project.data(path)]
    if not files or not find_imports(project, "langchain", files):
        return []
    pins = Pins(project, "langchain")
    findings = []
    for path in files:
        if not all(pin.allows_from("1") for pin in pins.nearest(path)):
            continue
        for match in _LANGCHAIN_IMPORT.finditer(project.data(path)):
            if not _is_in_langchain_1(match):
                reason = "this needs langchain 0.x, and no pin keeps a new install from breaking it"
                findings.append(
                    Finding(location_of_match(path, match), "unpinned-framework", reason)
                )
                break
    return findings


def _is_in_langchain_1(statement: re.Match[bytes]) -> bool:
    if statement["module"] is None:  # from langchain import hub
        return statement["name"].decode() in (*LANGCHAIN_1, "__version__")
    module = statement["module"].decode()
    if module not in LANGCHAIN_1:
        return False
    contents = LANGCHAIN_1[module]
    return contents is None or (statement["inner"] or statement["name"]).decode() in contents
