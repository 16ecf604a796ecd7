"""Run every benchmark, or those named: make bench ONLY="calls build"."""

import compileall
import os
import sys
from pathlib import Path

import library
import migration
import results
import scale
import verifying

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")

ALL = (
    library.startup,
    library.build,
    library.calls,
    results.models,
    library.parallel,
    library.size,
    library.memory,
    library.validation,
    migration.migrate,
    migration.flags,
    migration.projects,
    scale.growth,
    verifying.verify,
)

if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in ALL}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        raise SystemExit(
            f"No benchmark is named {unknown.pop()}. Choose from: {', '.join(by_name)}"
        )
    # pip has compiled the peers, and PYTHONDONTWRITEBYTECODE would skip this checkout alone.
    for package in ("toolschema", "codemods"):
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    for name in sys.argv[1:] or by_name:
        by_name[name]()
