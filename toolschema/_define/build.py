"""The constructors of a `Tool`: from a signature, a model or a JSON Schema."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import Parameter
from typing import Any

from typing_extensions import is_typeddict

from .._errors import DefinitionError, cannot_be_a_tool
from .._limits import NAME, offered_name
from .._schema.nodes import Schema, alternatives, types_of
from .layers import Format, Mark, layers_of
from .natural_schema import natural_schema, with_default
from .parsing import Parser, load_object, refusal
from .patterns import json_validator, whole_matcher
from .settings import label, settings_of
from .signature import Param, Signature, read_signature
from .tool import FreeText, Guards, Tool
from .validator import adapter_of, arguments_adapter, blame, explain, fields_of, is_simple


def build(fn: Any, name: str) -> Tool:
    if not callable(fn):
        raise DefinitionError(f"{fn!r:.80} is not callable. Pass a function or a pydantic model.")
    chain = layers_of(fn)
    settings = settings_of(chain)._replace(name=name)
    if settings.parameters is not None:
        tool = _from_schema(chain, settings, settings.parameters)
    else:
        tool = (_from_model if _is_model(chain) else _from_signature)(chain, settings)
    if settings.format:
        tool = taking_text(tool, settings.format)
    if sys.flags.optimize >= 2:
        warnings.warn(
            f"python -OO removes docstrings, so the tool {tool.name} has lost their descriptions. "
            "Run without -OO, or use @tool(description=...) and Annotated[T, 'text'].",
            stacklevel=2,
        )
    return tool


def _from_signature(chain: list[Any], settings: Mark) -> Tool:
    local, where = settings.local_names or {}, label(chain[0])
    signature = _signature(chain, settings)
    problems = signature.problems + signature.unclear + _name_problems(settings)
    fields = fields_of(signature)
    try:
        adapter = arguments_adapter(fields, local)
        natural = natural_schema(adapter)
    except Exception as error:
        problems += blame(fields, local) or [explain(error)]
        raise cannot_be_a_tool(where, problems) from error
    if problems:
        raise cannot_be_a_tool(where, problems)
    _describe(natural.root, signature)

    validate = json_validator(adapter)
    quick = validate if all(map(is_simple, fields.values())) else None
    return Tool(
        name=str(settings.name),
        description=_description(settings, signature.docs.description),
        schema=natural.root,
        definitions=natural.definitions,
        strict=settings.strict,
        parse=Parser(settings, natural, partial(_by_validator, validate), quick).parse,
        call=_caller(signature.parameters),
        is_async=_is_async(chain),
        guards=Guards(settings.confirm, settings.timeout, signature.injected),
        label=where,
        warnings=signature.warnings,
    )


def _from_model(chain: list[Any], settings: Mark) -> Tool:
    """A pydantic model or a TypedDict: the validated arguments are the result."""
    cls, where, problems = chain[-1], label(chain[0]), _name_problems(settings)
    try:
        adapter = adapter_of(cls, settings.local_names or {})
        natural = natural_schema(adapter)
    except Exception as error:
        raise cannot_be_a_tool(where, [*problems, explain(error)]) from error
    if "properties" not in natural.root:
        problems.append("it has no named fields. Put its value in a field.")
    if problems:
        raise cannot_be_a_tool(where, problems)

    # A model carries its own validator, and holding that would keep the class alive.
    validate = partial(_by_validator, json_validator(adapter)) if is_typeddict(cls) else _by_model
    return Tool(
        name=str(settings.name),
        description=_description(settings, natural.root.get("description", "")),
        schema=natural.root,
        definitions=natural.definitions,
        strict=settings.strict,
        parse=Parser(settings, natural, validate).parse,
        call=lambda _, values: values,
        is_async=False,
        guards=Guards(settings.confirm, settings.timeout, {}),
        label=where,
    )


def _from_schema(chain: list[Any], settings: Mark, root: Schema) -> Tool:
    from .given_parsing import GivenParser  # jsonschema is slow to import
    from .given_schema import Fit, schema_problems

    where, signature = label(chain[0]), _signature(chain, settings)
    if problems := list(schema_problems(root)):
        raise cannot_be_a_tool(where, problems)
    fit = Fit(root, signature, chain)
    # The hints are not used, so an unreadable one matters only if it may hide an injection.
    unsure = [p.name for p in signature.parameters if "Injected" in str(p.annotation)]
    problems = [text for text in signature.problems if text.partition(":")[0] in ("self", *unsure)]
    # Such a definition comes from elsewhere, so its name is not the author's to change.
    given_name = settings.name or ""
    name = offered_name(given_name)
    problems += signature.unclear + fit.problems + _name_problems(settings._replace(name=name))
    if problems:
        raise cannot_be_a_tool(where, problems)
    return Tool(
        name=name,
        given_name="" if name == given_name else given_name,
        description=_description(settings, signature.docs.description),
        schema=root,
        definitions={},
        strict=settings.strict,
        parse=GivenParser(name, root, fit).parse,
        call=_caller(signature.parameters),
        is_async=_is_async(chain),
        guards=Guards(settings.confirm, settings.timeout, signature.injected),
        label=where,
        is_given=True,
    )


def _signature(chain: list[Any], settings: Mark) -> Signature:
    try:
        return read_signature(chain, settings.local_names or {}, settings.strict)
    except ValueError as error:
        problem = f"{error}. Wrap it in a function of your own."
        raise cannot_be_a_tool(label(chain[0]), [problem]) from error


def _by_validator(validate: Callable[..., Any], _: Any, text: str | bytes) -> Any:
    return validate(text)


def _by_model(fn: Any, text: str | bytes) -> Any:
    return layers_of(fn)[-1].model_validate_json(text)


def _name_problems(settings: Mark) -> list[str]:
    if isinstance(settings.name, str) and NAME.fullmatch(settings.name):
        return []
    return [
        f"name: {settings.name!r} is not 1 to 64 ASCII letters, digits, '_' or '-'. "
        "Give it another with @tool(name=...)."
    ]


def _description(settings: Mark, documented: str) -> str:
    return documented if settings.description is None else settings.description


def _is_model(chain: list[Any]) -> bool:
    only_renamed = all(isinstance(x, partial) and not (x.args or x.keywords) for x in chain[:-1])
    cls = chain[-1]
    has_fields = isinstance(cls, type) and (hasattr(cls, "model_fields") or is_typeddict(cls))
    return only_renamed and has_fields


def _is_async(chain: list[Any]) -> bool:
    """Whether calling it certainly does not block. A sync wrapper of an async function may."""
    first = next((layer for layer in chain if inspect.isfunction(layer)), None)
    return inspect.iscoroutinefunction(first) or inspect.isasyncgenfunction(first)


def _describe(root: Schema, signature: Signature) -> None:
    properties = root["properties"]
    offered = [p for p in signature.parameters if p.name in signature.hints]
    # By position, because a Field's alias renames its property.
    keys = properties if len(properties) == len(offered) else [p.name for p in offered]
    for parameter, key in zip(offered, list(keys), strict=True):
        if key in properties:
            node = properties[key] = with_default(properties[key], parameter.default)
            if text := signature.docs.texts.get(parameter.name):
                node.setdefault("description", text)


def _caller(parameters: list[Param]) -> Callable[[Any, Any], Any]:
    """Arguments go by name, but for those that must go by position."""
    kinds = (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
    last = max((i for i, parameter in enumerate(parameters) if parameter.kind in kinds), default=-1)
    positional = [p._replace(annotation=Parameter.empty) for p in parameters[: last + 1]]
    return partial(_call_by_position, positional) if positional else _call_by_name


def _call_by_name(fn: Any, values: dict[str, Any]) -> Any:
    return fn(**values)


def _call_by_position(positional: list[Param], fn: Any, values: dict[str, Any]) -> Any:
    keywords = dict(values)
    args: list[Any] = []
    for parameter in positional:
        if parameter.kind is Parameter.VAR_POSITIONAL:
            args += keywords.pop(parameter.name, None) or ()
        else:
            args.append(keywords.pop(parameter.name, parameter.default))
    return fn(*args, **keywords)


# A tool whose input is one piece of text, perhaps under a grammar.


def taking_text(tool: Tool, form: Format) -> Tool:
    """Turn a tool of one string into a free-text one. It still takes JSON, which every API has."""
    syntax, grammar = (None, "") if isinstance(form, str) else form
    properties = tool.schema["properties"]
    if len(properties) != 1:
        found = ", ".join(properties) or "none"
        problem = f"format= needs exactly one str parameter, but it has {found}."
        raise cannot_be_a_tool(tool.label, [f"{problem} Mark any others as Injected[...]."])
    [(key, node)] = properties.items()
    plains = alternatives(node, tool.definitions)
    if not any("string" in (types_of(plain) or ["string"]) for plain in plains):
        raise cannot_be_a_tool(tool.label, [f"{key}: gets free text, so annotate it as str."])
    matches = whole_matcher(grammar) if syntax == "regex" else lambda _: True
    if matches is None:
        problem = f"format: {grammar!r:.80} is not a regular expression that the API can read."
        raise cannot_be_a_tool(tool.label, [f"{problem} Use no lookaround or backreferences."])

    def parse(fn: Any, raw: str) -> Any:
        sent = load_object(tool.name, raw)
        if not isinstance(text := sent.get(key, ""), str):
            raise refusal(tool.name, {(key,): "should be a valid string."})
        if key in sent and not matches(text):
            raise refusal(tool.name, {(key,): f"should match the pattern {grammar:.300}"})
        return tool.parse(fn, raw)

    told = node.get("description", "")
    rule = f"It must match this {syntax} grammar:\n{grammar}" if syntax else ""
    described = {**node, "description": "\n".join(filter(None, (told, rule)))}
    if not any(map(types_of, plains)):
        described["type"] = "string"
    return replace(
        tool,
        schema={**tool.schema, "properties": {key: described}},
        parse=parse,
        free_text=FreeText(key, told, syntax, grammar),
        warnings=[warning for warning in tool.warnings if "has no type" not in warning],
    )
