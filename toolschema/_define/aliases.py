"""The other keys under which pydantic takes a field."""

from __future__ import annotations

from typing import Any

from .nodes import Schema

AliasPath = list[str | int]


def locations(core: Any) -> dict[str, list[AliasPath]]:
    """Return where each field of a model, dataclass or TypedDict is looked for, in order."""
    config = core.get("config") or {}
    while "fields" not in core or core["type"] == "dataclass":
        if (core := core.get("schema")) is None:  # a root model, or a plain validator
            return {}
    fields = core["fields"]
    by_name = config.get("populate_by_name") or config.get("validate_by_name")
    found: dict[str, Any] = {}
    for name, field in fields.items() if isinstance(fields, dict) else _named(fields):
        alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
        paths = [[alias]] if isinstance(alias, str) else alias or []
        paths = [paths] if paths and not isinstance(paths[0], list) else paths
        found[name] = [*paths, [name]] if by_name or not paths else paths
    return found


def _named(fields: list[Any]) -> list[tuple[str, Any]]:
    return [(field["name"], field) for field in fields]


def property_of(name: str, paths: list[AliasPath]) -> str:
    """Return the key that pydantic's schema gives a field."""
    return next((str(path[0]) for path in paths if len(path) == 1), name)


def notes(fields: dict[str, list[AliasPath]], properties: Schema) -> Schema:
    """Return `x-aliases` and `x-paths` for an object, where it has any."""
    aliases: dict[str, str | None] = {}
    moved = {}
    for name, paths in fields.items():
        if (key := property_of(name, paths)) not in properties:
            continue
        for head, *rest in paths:
            if head not in properties:
                aliases[str(head)] = None if rest else key
        if [key] not in paths:
            moved[key] = paths[0]
    return {keyword: v for keyword, v in (("x-aliases", aliases), ("x-paths", moved)) if v}


def move_to_paths(values: dict[str, Any], moved: dict[str, AliasPath]) -> None:
    """Put each property where its `AliasPath` will look for it."""
    for key, item in [(key, values.pop(key)) for key in moved if key in values]:
        values.update(_placed(values, moved[key], item))


def _placed(holder: Any, path: AliasPath, item: Any) -> Any:
    if not path:
        return item
    step = path[0]
    if isinstance(step, str):
        mapping = holder if isinstance(holder, dict) else {}
        return {**mapping, step: _placed(mapping.get(step), path[1:], item)}
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * ((step + 1 if step >= 0 else -step) - len(items))
    items[step] = _placed(items[step], path[1:], item)
    return items
