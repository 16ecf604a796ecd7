"""Tell which frameworks a project has not pinned, although it needs an old version of them.

    from langchain.chat_models import ChatOpenAI    # langchain 1 has no such name
    import langchain, openai                        # beside 0.x code, it may need the 0.x SDK too

For these the advice is to pin, since to upgrade the SDK alone would break the framework.
"""

import re
from pathlib import Path

from packaging.version import Version

from ...api.frameworks import LANGCHAIN_1
from ...api.old_sdk import NEED_OLD_SDK, ONLY_OLD_SDK
from ...report import Finding
from ...sources.pins import Pin, Pins
from ...sources.project import Project
from ..findings import location_of_match

_IMPORTED_AS = {"pyautogen": "autogen"}
_LOWER_BOUNDS = (">=", ">", "==", "===", "~=")
# In a notebook, a line starts after a quote.
_LANGCHAIN_IMPORT = re.compile(
    rb"""(?m)^[ \t"]*from[ ]langchain(?:\.(?P<module>\w+)(?:\.(?P<inner>\w+))?[\w.]*)?
        [ ]+import[ ]+(?:\((?:\s|\\n",\s*")*)?(?P<name>\w+)""",
    re.VERBOSE,
)


def find_framework_on_old_sdk(project: Project, path: Path) -> str | None:
    """Return a package that the project imports, and whose version may need openai 0.x."""
    for package in ONLY_OLD_SDK:
        if _is_imported(project, package):
            return package
    for package, version in NEED_OLD_SDK.items():
        if _is_imported(project, _IMPORTED_AS.get(package, package.replace("-", "_"))):
            pins = Pins(project, package).nearest(path)
            if not any(_starts_at(pin, version) for pin in pins):
                return package
    return None


def _is_imported(project: Project, module: str) -> bool:
    for path in project.python_files:
        if module in (path.stem, path.parent.name) and path.stem in (module, "__init__"):
            return False  # it is the project's own
    statement = re.compile(
        rb"""(?m)^[ \t"]*(?:from|import)[ ](?:[\w.]+,[ ]*)*%b\b""" % module.encode()
    )
    return any(statement.search(project.data(path)) for path in project.importers(module))


def _starts_at(pin: Pin, version: str) -> bool:
    """Whether a pin allows nothing older than a version."""
    for clause in pin.allowed:
        bound = Version(clause.version.removesuffix(".*"))
        if clause.operator in _LOWER_BOUNDS and bound >= Version(version):
            return True
    return False


def find_unpinned_langchain(project: Project) -> list[Finding]:
    """Return each file's first import that fails on langchain 1, if pip would install that."""
    files = [path for path in project.python_files if b"from langchain" in project.data(path)]
    if not files or not _is_imported(project, "langchain"):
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
