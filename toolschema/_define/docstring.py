"""Split a docstring into the tool's description and its parameters' descriptions.

docstring-parser drops a whole section for one untidy line, and any prose after it. So the
sections are cut out here, and it is given one tidy NumPy, Sphinx or Epydoc entry at a time.
Google entries, whose untidy forms it cannot read at all, take one regular expression.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from .hints import annotated_text, field_hints, text_in
from .source import field_docstrings

_PARAMETERS = (
    r"(?:(?:keyword|other|optional|required|positional|named) )?"
    r"(?:args?|arguments?|param(?:eter)?s?|kwargs)|attributes|fields|inputs?"
    r"|(?:关键字|關鍵字|输入|輸入)?(?:参数|參數)(?:说明|說明|列表)?|入参|属性|屬性"
    r"|(?:キーワード)?引数|引數|パラメーター?|매개 ?변수|인자|인수|파라미터"
)
_HEADING = re.compile(rf"\**({_PARAMETERS})\**\s*(?:[:：]\**\s*(.*))?", re.IGNORECASE)
_OTHER_HEADING = re.compile(
    r"(returns?|yields?|raises?|notes?|warnings?|examples?|important|caution|see also|todo"
    r"|返回值?|回傳值?|注意|警告|示例|範例|异常|戻り値|例外|반환값?|주의)\s*[:：]",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"\s*[-=]{2,}\s*")
_SENTENCE = re.compile(r"\w (?!of |or )(?<! of )(?<! or )\w|[^\x00-\x7f]")
_NAME = r"[`*\\]*\w+[`*]*"
_GOOGLE_ENTRY = re.compile(
    rf"(?:[-*•]\s+)?(?P<names>{_NAME}(?:\s*[,，、]\s*{_NAME})*)\s*"
    r"(?:[(（](?P<type>.*?)[)）]\s*|\[(?P<bracketed>.*?)\]\s*)?"
    r"(?:[:：](?!//)|(?<=\s)[-–—]+(?=\s))\s*(?P<text>.*)"
)
_FIELD = re.compile(
    r"[:@](?P<key>param|parameter|arg|argument|keyword|key|kwarg|kwparam|ivar|type|rtype)\b"
    r"(?P<head>(?::\w+:`|[^:：])*)(?:[:：]\s*(?P<text>.*))?"
)


@dataclass
class Docs:
    description: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    def add(self, names: str, type_name: str | None, text: str | None) -> None:
        for name in re.findall(r"\w+", names):
            if text and text.strip():
                self.texts[name] = " ".join(text.split())
            if type_name:
                self.types[name] = type_name.strip()


def read_docstring(text: str | None, names: Collection[str]) -> Docs:
    """Read any common style. `names` settle whether a doubtful line is an entry."""
    docs = Docs()
    lines = inspect.cleandoc("\n".join((text or "").splitlines()).replace("\u3000", "  "))
    pending = lines.split("\n")[::-1]  # a stack, with the next line on top
    prose = []
    while pending:
        line = pending.pop()
        heading = _HEADING.fullmatch(line.strip())
        if found := _FIELD.match(line.strip()):
            _read_field(found, _take_indented(pending, _indent(line), wrapped=True), names, docs)
        elif heading and pending and _UNDERLINE.fullmatch(pending[-1]):
            pending.pop()
            _read_numpy(pending, names, docs)
        elif heading and _opens_section(heading[2], pending, names):
            if heading[2]:
                below = _indent(pending[-1]) if pending and pending[-1].strip() else 0
                pending.append(" " * max(below, _indent(line)) + heading[2])
            prose += _read_google(pending, _indent(line), names, docs)
        else:
            prose.append(line.rstrip())
    docs.description = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip()
    return docs


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _next_text(pending: list[str]) -> str:
    return next((line for line in reversed(pending) if line.strip()), "")


def _names_one_of(text: str, names: Collection[str]) -> bool:
    return any(word in names for word in re.findall(r"\w+", text))


def _opens_section(rest: str | None, pending: list[str], names: Collection[str]) -> bool:
    if rest == "":  # a colon and nothing after it
        return True
    entry = _GOOGLE_ENTRY.match(rest or _next_text(pending).strip())
    return entry is not None and _names_one_of(entry["names"], names)


def _take_indented(pending: list[str], indent: int, wrapped: bool = False) -> list[str]:
    """Take the lines that continue an entry. With `wrapped`, a lower-case line does too."""
    taken = []
    while pending and (
        _indent(_next_text(pending)) > indent or (wrapped and pending[-1].strip()[:1].islower())
    ):
        if _FIELD.match(pending[-1].strip()):
            break
        taken.append(pending.pop().strip())
    return taken


def _read_google(pending: list[str], header: int, names: Collection[str], docs: Docs) -> list[str]:
    """Read the entries of a section, and return its lines that belong to no parameter."""
    prose = []
    level = _indent(_next_text(pending))
    entries: list[tuple[re.Match[str], list[str]]] = []
    while line := _next_text(pending):
        text, after_blank = line.strip(), not pending[-1].strip()
        entry = _GOOGLE_ENTRY.match(text)
        known = entry is not None and _names_one_of(entry["names"], names)
        deeper = _indent(line) > level
        outside = _indent(line) <= header
        heading = _OTHER_HEADING.match(text) or _HEADING.fullmatch(text) or _FIELD.match(text)
        if outside and level > header and not (known and entry and entry["text"]):
            if after_blank or heading or not text[0].islower():
                break
        elif not (known or deeper) and (heading or (after_blank and (outside or not entry))):
            break
        if entry and (not deeper or (known and _indent(line) == level + 1)):  # or a stray space
            entries.append((entry, [entry["text"]]))
        elif not deeper and (bare := _bare_entry(text, names)):
            entries.append((bare, [bare["text"]]))
        elif entries and text != "None":
            entries[-1][1].append(text)
        elif text.rstrip(".") not in ("None", "none", "无", "無", "なし", "없음"):
            prose.append(text)
        while not pending.pop().strip():
            pass
    for entry, texts in entries:
        docs.add(entry["names"], entry["type"] or entry["bracketed"], " ".join(texts))
    return prose


def _bare_entry(text: str, names: Collection[str]) -> re.Match[str] | None:
    """Read an entry whose colon is missing."""
    found = re.match(r"(\w+(?:\s*\(.*?\))?)\s*(.*)", text)
    entry = found and _GOOGLE_ENTRY.match(f"{found[1]}: {found[2]}")
    return entry if entry and entry["names"] in names else None


def _read_numpy(pending: list[str], names: Collection[str], docs: Docs) -> None:
    while line := _next_text(pending):
        start = len(pending) - 1 - pending[::-1].index(line)
        head, _, kind = line.strip().replace("：", ":").partition(":")
        below = pending[start - 1] if start else ""
        listed = re.fullmatch(rf"{_NAME}(\s*,\s*{_NAME})*\s*", head)
        plausible = _names_one_of(head, names) or (_indent(below) > _indent(line) and below.strip())
        is_prose = _OTHER_HEADING.match(line.strip()) and not _names_one_of(head, names)
        if _UNDERLINE.fullmatch(below) or is_prose or not (listed and plausible):
            if not _has_more_entries(pending[:start], _indent(line), names) or not below.strip():
                return
            head = "_"  # one malformed line; the entries after it still count
        del pending[start:]
        body = " ".join(_take_indented(pending, _indent(line)))
        tidy = f"Parameters\n----------\nx : {kind.strip()}\n    {body}"
        for parameter in _parsed(tidy, "NUMPYDOC"):
            # With no lines below it, `a : the first number` is a description and not a type.
            one_liner = kind if _SENTENCE.search(kind) else ""
            if head != "_":
                docs.add(head, parameter.type_name, parameter.description or one_liner)


def _has_more_entries(rest: list[str], indent: int, names: Collection[str]) -> bool:
    for line in reversed(rest):
        if _UNDERLINE.fullmatch(line) or not line.strip():
            return False
        if _indent(line) == indent and line.partition(":")[0].strip() in names:
            return True
    return False


def _read_field(found: re.Match[str], more: list[str], names: Collection[str], docs: Docs) -> None:
    head, text = found["head"].strip(), found["text"]
    if text is None:  # the colon is missing
        head, _, text = head.partition(" ")
    type_name, _, name = head.rpartition(" ")
    if name not in names and (swapped := re.fullmatch(r"(\w+)\s*\((.*)\)", head)):
        name, type_name = swapped.groups()
    if found["key"] == "type":
        docs.add(name, text, None)
    elif found["key"] != "rtype":
        tidy = f":param x: {text} {' '.join(more)}"
        for parameter in _parsed(tidy, "REST"):
            docs.add(name, type_name, parameter.description)


def _parsed(entry: str, style: str) -> list[Any]:
    import docstring_parser  # not on import, since Google's style does without it

    return docstring_parser.parse(entry, docstring_parser.DocstringStyle[style]).params


# Where a class says what it and its fields are for.


def class_docstring(cls: type) -> str:
    """Return what the author wrote. A generated docstring would reveal defaults."""
    text = cls.__doc__ or ""
    return "" if text.startswith(f"{cls.__name__}(") else inspect.cleandoc(text)


def class_docs(cls: type, keys: Iterable[str] = ()) -> Docs:
    """An annotation wins over a field's own docstring, and that over the class's."""
    if fields := getattr(cls, "__pydantic_fields__", None):
        annotated = {
            name: text_in(info.metadata) or annotated_text(info.annotation)
            for name, info in fields.items()
        }
    else:
        annotated = {name: annotated_text(hint) for name, hint in field_hints(cls, {}).items()}
    docs = read_docstring(class_docstring(cls), [*annotated, *keys])
    docs.texts |= field_docstrings(cls)
    docs.texts |= {name: text for name, text in annotated.items() if text}
    return docs
