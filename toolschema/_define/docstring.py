"""Split a docstring into the tool's description and its parameters' descriptions.

    Google              NumPy               Sphinx, and Epydoc with @ for the first colon

    Args:               Parameters          :param str city: Where.
        city: Where.    ----------
                        city : str
                            Where.

docstring-parser drops a whole section for one untidy line, and any prose after it. So the
sections are cut out here, and it is given one tidy NumPy, Sphinx or Epydoc entry at a time.
Google entries, whose untidy forms it cannot read at all, take one regular expression.
"""

from __future__ import annotations

import inspect
import re
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from .hints import description_in, description_of, field_hints_of
from .source import field_docstrings_of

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
_NO_PARAMETERS = ("None", "none", "无", "無", "なし", "없음")
# Words in a row, unlike the types "list of str" and "int or None".
_SENTENCE = re.compile(r"\w (?!of |or )(?<! of )(?<! or )\w|[^\x00-\x7f]")
_NAME = r"[`*\\]*\w+[`*]*"
# "city (str): Where.", "- `x`, `y` [int]: The place." or "city -- Where."
_GOOGLE_ENTRY = re.compile(
    rf"(?:[-*•]\s+)?(?P<names>{_NAME}(?:\s*[,，、]\s*{_NAME})*)\s*"
    r"(?:[(（](?P<type>.*?)[)）]\s*|\[(?P<bracketed>.*?)\]\s*)?"
    r"(?:[:：](?!//)|(?<=\s)[-–—]+(?=\s))\s*(?P<text>.*)"
)
# ":param str city: Where." or "@type city: str"
_FIELD = re.compile(
    r"[:@](?P<key>param|parameter|arg|argument|keyword|key|kwarg|kwparam|ivar|type|rtype)\b"
    r"(?P<head>(?::\w+:`|[^:：])*)(?:[:：]\s*(?P<text>.*))?"
)


@dataclass
class Docs:
    """What a docstring says of the whole, and by name each parameter's description and type."""

    description: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    def add_entry(self, names: str, type_name: str | None, text: str | None) -> None:
        """Record one entry, which may be for several names, as in "x, y"."""
        for name in re.findall(r"\w+", names):
            if text and text.strip():
                self.texts[name] = " ".join(text.split())
            if type_name:
                self.types[name] = type_name.strip()


def read_docstring(text: str | None, names: Collection[str]) -> Docs:
    """Read any common style. The parameters' `names` settle whether a doubtful line is an entry."""
    docs = Docs()
    text = "\n".join((text or "").splitlines()).replace("\u3000", "  ")  # a full-width space
    lines = deque(inspect.cleandoc(text).split("\n"))  # each reader takes its own from the front
    prose = []
    while lines:
        line = lines.popleft()
        sphinx_field = _FIELD.match(line.strip())
        heading = _HEADING.fullmatch(line.strip())
        if sphinx_field:
            more = _take_continuation(lines, _indent_of(line), allow_unindented=True)
            _read_field(sphinx_field, more, names, docs)
        elif heading and lines and _UNDERLINE.fullmatch(lines[0]):
            lines.popleft()
            _read_numpy(lines, names, docs)
        elif heading and _is_google_heading(heading[2], lines, names):
            if heading[2]:  # "Args: city: Where." has its first entry on the same line
                below = _indent_of(lines[0]) if lines and lines[0].strip() else 0
                lines.appendleft(" " * max(below, _indent_of(line)) + heading[2])
            prose += _GoogleSection(lines, _indent_of(line), names).read_into(docs)
        else:
            prose.append(line.rstrip())
    docs.description = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip()
    return docs


def read_class_docs(cls: type, keys: Iterable[str] = ()) -> Docs:
    """Read what a class says of itself and its fields, which may also go by these `keys`.

    An annotation wins over a field's own docstring, and that over the class's.
    """
    annotated = {}
    if fields := getattr(cls, "__pydantic_fields__", None):
        for name, info in fields.items():
            annotated[name] = description_in(info.metadata) or description_of(info.annotation)
    else:
        for name, hint in field_hints_of(cls, {}).items():
            annotated[name] = description_of(hint)
    docs = read_docstring(class_docstring_of(cls), [*annotated, *keys])
    docs.texts |= field_docstrings_of(cls)
    docs.texts |= {name: text for name, text in annotated.items() if text}
    return docs


def class_docstring_of(cls: type) -> str:
    """Return what the author wrote. A generated one, "Order(key='abc')", would reveal defaults."""
    text = cls.__doc__ or ""
    return "" if text.startswith(f"{cls.__name__}(") else inspect.cleandoc(text)


# Google style


def _is_google_heading(rest: str | None, lines: deque[str], names: Collection[str]) -> bool:
    """Whether a word such as "Input" opens a section. `rest` follows its colon, if it has one."""
    if rest == "":
        return True
    entry = _GOOGLE_ENTRY.match(rest or _peek_text(lines).strip())
    return entry is not None and _has_name(entry["names"], names)


class _GoogleSection:
    """The lines under "Args:". They need not be indented, so their end has to be judged."""

    def __init__(self, lines: deque[str], heading_indent: int, names: Collection[str]) -> None:
        self._lines = lines
        self._names = names
        self._heading_indent = heading_indent
        self._entry_indent = _indent_of(_peek_text(lines))

    def read_into(self, docs: Docs) -> list[str]:
        """Take the section's lines, and return those that belong to no parameter."""
        prose = []
        entries: list[tuple[re.Match[str], list[str]]] = []  # each with its lines of text
        while _peek_text(self._lines) and not self._is_at_end():
            line = _take_text(self._lines)
            text = line.strip()
            if entry := self._match_entry(line):
                entries.append((entry, [entry["text"]]))
            elif entries and text != "None":
                _, texts = entries[-1]
                texts.append(text)
            elif text.rstrip(".") not in _NO_PARAMETERS:
                prose.append(text)
        for entry, texts in entries:
            docs.add_entry(entry["names"], entry["type"] or entry["bracketed"], " ".join(texts))
        return prose

    def _is_at_end(self) -> bool:
        """Whether the next line of text is no longer part of the section."""
        line = _peek_text(self._lines)
        text = line.strip()
        entry = _GOOGLE_ENTRY.match(text)
        is_parameter = entry is not None and _has_name(entry["names"], self._names)
        is_heading = _is_heading(text)
        is_after_blank = not self._lines[0].strip()
        is_at_margin = _indent_of(line) <= self._heading_indent

        if is_at_margin and self._entry_indent > self._heading_indent:
            # The indentation has ended. Only a stray entry or a wrapped sentence goes on.
            if entry and is_parameter and entry["text"]:
                return False
            return is_after_blank or is_heading or not text[0].islower()
        if is_parameter or _indent_of(line) > self._entry_indent:
            return False
        # It is level with the entries, but is not about a parameter.
        return is_heading or (is_after_blank and (is_at_margin or entry is None))

    def _match_entry(self, line: str) -> re.Match[str] | None:
        """Return the entry that a line begins. An indented line only continues the last one."""
        entry = _GOOGLE_ENTRY.match(line.strip())
        extra_indent = _indent_of(line) - self._entry_indent
        if extra_indent <= 0:
            return entry or self._match_without_colon(line.strip())
        if extra_indent == 1 and entry and _has_name(entry["names"], self._names):
            return entry  # a stray space
        return None

    def _match_without_colon(self, text: str) -> re.Match[str] | None:
        """Read "city (str) Where." as an entry, if `city` is a parameter."""
        pieces = re.match(r"(\w+(?:\s*\(.*?\))?)\s*(.*)", text)
        if pieces is None:
            return None
        entry = _GOOGLE_ENTRY.match(f"{pieces[1]}: {pieces[2]}")
        return entry if entry and entry["names"] in self._names else None


def _is_heading(text: str) -> bool:
    return bool(_OTHER_HEADING.match(text) or _HEADING.fullmatch(text) or _FIELD.match(text))


# NumPy style


def _read_numpy(lines: deque[str], names: Collection[str], docs: Docs) -> None:
    """Take the entries that follow an underlined "Parameters"."""
    while line := _peek_text(lines):
        following = list(lines)[lines.index(line) + 1 :]
        head, _, kind = line.strip().replace("：", ":").partition(":")
        is_entry = _is_numpy_entry(line, head, following[0] if following else "", names)
        # One malformed line is passed over, if entries come after it.
        if not is_entry and not _has_more_entries(following, _indent_of(line), names):
            return
        _take_text(lines)
        body = " ".join(_take_continuation(lines, _indent_of(line)))
        if not is_entry:
            continue
        # With no lines below it, `a : the first number` is a description and not a type.
        one_liner = kind if _SENTENCE.search(kind) else ""
        tidy = f"Parameters\n----------\nx : {kind.strip()}\n    {body}"
        for parameter in _parse_entry(tidy, "NUMPYDOC"):
            docs.add_entry(head, parameter.type_name, parameter.description or one_liner)


def _is_numpy_entry(line: str, head: str, below: str, names: Collection[str]) -> bool:
    """Whether a line is like "x, y : int". `head` is what stands before its colon."""
    if _UNDERLINE.fullmatch(below):  # the next section's heading
        return False
    if not re.fullmatch(rf"{_NAME}(\s*,\s*{_NAME})*\s*", head):
        return False
    if _has_name(head, names):
        return True
    has_body = bool(below.strip()) and _indent_of(below) > _indent_of(line)
    return has_body and not _OTHER_HEADING.match(line.strip())


def _has_more_entries(following: list[str], indent: int, names: Collection[str]) -> bool:
    for line in following:
        if _UNDERLINE.fullmatch(line) or not line.strip():
            return False
        if _indent_of(line) == indent and line.partition(":")[0].strip() in names:
            return True
    return False


# Sphinx and Epydoc style


def _read_field(found: re.Match[str], more: list[str], names: Collection[str], docs: Docs) -> None:
    """Read a field such as ":param str city: Where.", with `more` lines of its text."""
    head = found["head"].strip()
    text = found["text"]
    if text is None:  # the second colon is missing
        head, _, text = head.partition(" ")
    type_name, _, name = head.rpartition(" ")
    type_last = re.fullmatch(r"(\w+)\s*\((.*)\)", head)  # ":param city (str):"
    if type_last and name not in names:
        name, type_name = type_last.groups()
    if found["key"] == "type":
        docs.add_entry(name, type_name=text, text=None)
    elif found["key"] != "rtype":
        tidy = f":param x: {text} {' '.join(more)}"
        for parameter in _parse_entry(tidy, "REST"):
            docs.add_entry(name, type_name, parameter.description)


# For every style


def _parse_entry(entry: str, style: str) -> list[Any]:
    import docstring_parser  # not on import, since Google's style does without it

    return docstring_parser.parse(entry, docstring_parser.DocstringStyle[style]).params


def _peek_text(lines: deque[str]) -> str:
    """Return the next line that is not blank, or "" at the end."""
    return next((line for line in lines if line.strip()), "")


def _take_text(lines: deque[str]) -> str:
    """Take the next line that is not blank, and the blank ones before it."""
    while not lines[0].strip():
        lines.popleft()
    return lines.popleft()


def _take_continuation(
    lines: deque[str], indent: int, *, allow_unindented: bool = False
) -> list[str]:
    """Take the lines that continue an entry: indented ones, and if allowed lower-case ones."""
    taken = []
    while lines and not _FIELD.match(lines[0].strip()):
        is_indented = _indent_of(_peek_text(lines)) > indent
        is_wrapped = allow_unindented and lines[0].strip()[:1].islower()
        if not (is_indented or is_wrapped):
            break
        taken.append(lines.popleft().strip())
    return taken


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _has_name(text: str, names: Collection[str]) -> bool:
    return any(word in names for word in re.findall(r"\w+", text))
