"""In a checkout, stands for the top-level `codemods/`, which the wheel installs in its place.

That name is never imported, since a user may have a package called `codemods` too.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parent.parent / "codemods")]
