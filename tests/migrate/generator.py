"""Ordinary legacy programs, each made from a seed by combining independent shapes."""

import ast
import random
import re
import textwrap

from migrate.shapes import AXES, COMMON, SECTIONS

# Other shapes weigh 1. These keep the programs that can be rewritten in the majority.
WEIGHTS = {
    ("addition", "append"): 4,
    ("helper", "none"): 3,
    ("route", "direct"): 20,
    ("route", "gather"): 8,
    ("upkeep", "none"): 16,
    ("unknown name", "answered"): 2,
    ("output", "text"): 3,
    ("try", "none"): 2,
    ("try", "round the tool"): 2,
}
IMPORTS = {
    **{name: f"import {name}" for name in ("asyncio", "json", "os", "openai")},
    "Path": "from pathlib import Path",
    "Generic": "from typing import Generic, TypeVar",
    "urlopen": "from urllib.request import Request, urlopen",
}
DEFINITION = re.compile(r"^(?:async def |def |class )?(\w+)(?: =|[(:])", re.MULTILINE)
PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\$(\w+)")
WHOLE_LINE = re.compile(r"( *)\$(\w+)(?:: ?(.*))?")


def snippets_of(shapes):
    snippets = dict(COMMON)
    for axis, shape in shapes.items():
        snippets |= AXES[axis][shape]
    return snippets


def generate(seed, snippets_of=snippets_of):
    """The files of one program, by name."""
    shapes = choose(seed)
    snippets = snippets_of(shapes)
    sections = {name: expand(section, snippets) for name, section in SECTIONS.items()}
    if shapes["modules"] == "one":
        sections = {"app": "\n\n".join(sections.values())}
    return with_imports({name: code for name, code in sections.items() if code.strip()})


def choose(seed):
    """A shape on each axis. Each has its own dice, so a new axis does not disturb the others."""
    shapes = {}
    for axis, table in AXES.items():
        weights = [WEIGHTS.get((axis, shape), 1) for shape in table]
        [shapes[axis]] = random.Random(f"{seed} {axis}").choices(list(table), weights)
    return reconciled(shapes)


def reconciled(shapes):
    """Swap each shape that cannot go with another for its nearest neighbour."""
    if shapes["client"] == "attribute" and shapes["classes"].startswith("none"):
        shapes["classes"] = "one"
    if shapes["route"] == "gather" and shapes["client"] != "async":
        shapes["route"] = "direct"
    if shapes["output"] == "formatted" and shapes["try"].startswith("round"):
        shapes["try"] = "in the caller"
    if shapes["addition"] == "fresh list" and shapes["classes"] == "none, a parameter":
        shapes["classes"] = "none, a global"
    if shapes["reader"] == "walrus" and shapes["loop"] in ("finish reason", "match"):
        shapes["reader"] = "alias"
    if shapes["reader"].startswith("stream") and shapes["client"] == "urllib":
        shapes["reader"] = "membership"
    if shapes["reader"].startswith("stream"):
        by_hand = {"before the test": "conditional key", "after the test": "rebuilt"}
        shapes["turn"] = {**by_hand, "dumped": "rebuilt"}.get(shapes["turn"], shapes["turn"])
    if shapes["client"] in ("urllib", "to_dict"):
        shapes["reply"] = "dicts"
    else:
        shapes["reply"] = "dumped" if shapes["reader"] in ("dict", "membership") else "objects"
    return shapes


def expand(snippet, snippets):
    def inline(match):
        return expand(snippets[match[1] or match[2]], snippets)

    lines = []
    for line in textwrap.dedent(snippet).strip("\n").split("\n"):
        if match := WHOLE_LINE.fullmatch(line):
            indent, name, text = match.groups()
            given = {} if text is None else {"it": expand(text, snippets)}
            code = expand(snippets[name], snippets | given)
            lines += textwrap.indent(code, indent).splitlines()
        else:
            lines.append(PLACEHOLDER.sub(inline, line).replace(", )", ")"))
    return "\n".join(lines)


def with_imports(modules):
    files = {}
    for module, code in modules.items():
        imports = IMPORTS | {
            name: f"from {other} import {name}"
            for other in modules
            if other != module
            for name in DEFINITION.findall(modules[other])
        }
        used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
        source = "\n".join([*(line for name, line in imports.items() if name in used), "", code])
        files[f"{module}.py"] = re.sub(r"\n{3,}", "\n\n", source).strip() + "\n"
    return files
