"""Build the `Tool` record of a callable.

Its schema comes from one of three places:

    def weather(city: str): ...                   a signature
    class Order(BaseModel): ...                   a model or a TypedDict
    tool(search, parameters={"type": ...})        a given JSON Schema

Every problem that is found goes into one `DefinitionError`.
"""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from typing_extensions import is_typeddict

from .._errors import DefinitionError, unusable_tool_error
from .._limits import NAME, legal_alias_of
from .._schema.nodes import Schema, allows_type, alternatives_of, types_of
from .layers import Format, Mark, layers_of
from .natural_schema import Natural, with_default
from .parameters import make_caller
from .parsing import Parser, fields_error, load_object
from .patterns import compile_full_match, make_json_validator
from .settings import label_of, settings_of
from .signature import Signature, read_signature
from .tool import FreeText, Guards, Tool
from .validator import (
    explain_type_error,
    fields_of,
    find_unusable_fields,
    is_simple,
    make_arguments_adapter,
    make_class_adapter,
)


def build_tool(fn: Any, name: str) -> Tool:
    """Return the record of a callable that is offered under this name."""
    if not callable(fn):
        raise DefinitionError(f"{fn!r:.80} is not callable. Pass a function or a pydantic model.")
    chain = layers_of(fn)
    settings = settings_of(chain)._replace(name=name)
    if settings.parameters is not None:
        tool = _build_from_schema(chain, settings, settings.parameters)
    elif _is_model(chain):
        tool = _build_from_model(chain, settings)
    else:
        tool = _build_from_signature(chain, settings)
    if settings.format:
        tool = _add_free_text(tool, settings.format)
    if sys.flags.optimize >= 2:
        warnings.warn(
            f"python -OO removes docstrings, so the tool {tool.name} has lost their descriptions. "
            "Run without -OO, or use @tool(description=...) and Annotated[T, 'text'].",
            stacklevel=2,
        )
    return tool


# From a signature


def _build_from_signature(chain: list[Any], settings: Mark) -> Tool:
    label = label_of(chain[0])
    local_names = settings.local_names or {}
    signature = _signature_of(chain, settings)
    problems = [f"{name}: {text}" for name, text in signature.problems]
    problems += signature.injection_problems + _check_name(settings.name)
    fields = fields_of(signature)
    try:
        adapter = make_arguments_adapter(fields, local_names)
        natural = Natural(adapter)
    except Exception as error:
        problems += find_unusable_fields(fields, local_names) or [explain_type_error(error)]
        raise unusable_tool_error(label, problems) from error
    if problems:
        raise unusable_tool_error(label, problems)
    _describe_properties(natural.root, signature)

    validate = make_json_validator(adapter)
    parser = Parser(
        natural,
        partial(_validate_with, validate),
        is_encoded=bool(settings.strict),
        quick=validate if all(map(is_simple, fields.values())) else None,
    )
    tool_warnings = list(signature.warnings)
    if not settings.format:  # free text is a string, annotated or not
        tool_warnings += [f"{name}: has no type; annotate it" for name in signature.untyped]
    return Tool(
        name=str(settings.name),
        description=_description_of(settings, signature.docs.description),
        schema=natural.root,
        definitions=natural.definitions,
        strict=settings.strict,
        read_arguments=parser.read_arguments,
        call=make_caller(signature.parameters),
        is_async=_is_async(chain),
        guards=Guards(settings.confirm, settings.timeout, signature.injected),
        label=label,
        warnings=tool_warnings,
    )


def _describe_properties(root: Schema, signature: Signature) -> None:
    """Give each property its parameter's default, and its description from the docstring."""
    properties = root["properties"]
    offered = [p for p in signature.parameters if p.name in signature.hints]
    # By position, because a Field's alias renames its property.
    keys = list(properties) if len(properties) == len(offered) else [p.name for p in offered]
    for parameter, key in zip(offered, keys, strict=True):
        if key in properties:
            properties[key] = with_default(properties[key], parameter.default)
            if text := signature.docs.texts.get(parameter.name):
                properties[key].setdefault("description", text)


def _validate_with(validate: Callable[..., Any], _: Any, text: str | bytes) -> Any:
    """Fit a validator to `Parser`, which also passes the callable, for `_validate_with_model`."""
    return validate(text)


# From a model


def _is_model(chain: list[Any]) -> bool:
    """Whether it is a pydantic model or a TypedDict, perhaps in partials that bind nothing.

    `tool(Order, name=...)` makes such a partial if `Order` has a mark already.
    """
    *wrappers, cls = chain
    for layer in wrappers:
        if not isinstance(layer, partial) or layer.args or layer.keywords:
            return False
    return isinstance(cls, type) and (hasattr(cls, "model_fields") or is_typeddict(cls))


def _build_from_model(chain: list[Any], settings: Mark) -> Tool:
    """There is nothing to run: the validated arguments are the result."""
    cls = chain[-1]
    label = label_of(chain[0])
    problems = _check_name(settings.name)
    try:
        adapter = make_class_adapter(cls, settings.local_names or {})
        natural = Natural(adapter)
    except Exception as error:
        raise unusable_tool_error(label, [*problems, explain_type_error(error)]) from error
    if "properties" not in natural.root:
        problems.append("it has no named fields. Put its value in a field.")
    if problems:
        raise unusable_tool_error(label, problems)

    validate: Callable[[Any, bytes], Any] = _validate_with_model
    if is_typeddict(cls):
        validate = partial(_validate_with, make_json_validator(adapter))
    return Tool(
        name=str(settings.name),
        description=_description_of(settings, natural.root.get("description", "")),
        schema=natural.root,
        definitions=natural.definitions,
        strict=settings.strict,
        read_arguments=Parser(natural, validate, is_encoded=bool(settings.strict)).read_arguments,
        call=lambda _, values: values,
        is_async=False,
        guards=Guards(settings.confirm, settings.timeout, injected={}),
        label=label,
    )


def _validate_with_model(fn: Any, text: str | bytes) -> Any:
    """The model's validator is looked up each time, as holding it would keep the class alive."""
    return layers_of(fn)[-1].model_validate_json(text)


# From a given schema


def _build_from_schema(chain: list[Any], settings: Mark, root: Schema) -> Tool:
    from .given_parsing import GivenParser  # jsonschema is slow to import
    from .given_schema import Fit, check_schema

    label = label_of(chain[0])
    signature = _signature_of(chain, settings)
    if problems := list(check_schema(root)):
        raise unusable_tool_error(label, problems)
    fit = Fit(root, signature, chain)
    # Such a definition comes from elsewhere, so its name is not the author's to change.
    original_name = settings.name or ""
    name = legal_alias_of(original_name)
    problems = _problems_without_hints(signature) + fit.problems + _check_name(name)
    if problems:
        raise unusable_tool_error(label, problems)
    return Tool(
        name=name,
        original_name="" if name == original_name else original_name,
        description=_description_of(settings, signature.docs.description),
        schema=root,
        definitions={},
        strict=settings.strict,
        read_arguments=GivenParser(root, fit).read_arguments,
        call=make_caller(signature.parameters),
        is_async=_is_async(chain),
        guards=Guards(settings.confirm, settings.timeout, signature.injected),
        label=label,
        is_given=True,
    )


def _problems_without_hints(signature: Signature) -> list[str]:
    """Return the problems that still count when the schema does not come from the hints."""
    relevant = {"self"}
    for parameter in signature.parameters:
        # A hint that cannot be evaluated has only its text to show that it may be an injection.
        if "Injected" in str(parameter.annotation):
            relevant.add(parameter.name)
    problems = [f"{name}: {text}" for name, text in signature.problems if name in relevant]
    return problems + signature.injection_problems


# Free text


def _add_free_text(tool: Tool, form: Format) -> Tool:
    """Turn a tool of one string into a free-text one. It still takes JSON, which every API has."""
    syntax: str | None = None
    grammar = ""
    if not isinstance(form, str):
        syntax, grammar = form
    key, node = _text_property_of(tool)
    is_match = None
    if syntax == "regex":
        is_match = compile_full_match(grammar)
        if is_match is None:
            problem = f"format: {grammar!r:.80} is not a regular expression that the API can read."
            raise unusable_tool_error(
                tool.label, [f"{problem} Use no lookaround or backreferences."]
            )

    def read_arguments(fn: Any, raw: str) -> Any:
        sent = load_object(raw)
        if key in sent:
            if not isinstance(sent[key], str):
                raise fields_error({(key,): "should be a valid string."})
            if is_match and not is_match(sent[key]):
                raise fields_error({(key,): f"should match the pattern {grammar:.300}"})
        return tool.read_arguments(fn, raw)

    description = node.get("description", "")
    rule = f"It must match this {syntax} grammar:\n{grammar}" if syntax else ""
    text_node = {**node, "description": "\n".join(filter(None, (description, rule)))}
    if not any(map(types_of, alternatives_of(node, tool.definitions))):  # it is not annotated
        text_node["type"] = "string"
    return replace(
        tool,
        schema={**tool.schema, "properties": {key: text_node}},
        read_arguments=read_arguments,
        free_text=FreeText(key, description, syntax, grammar),
    )


def _text_property_of(tool: Tool) -> tuple[str, Schema]:
    """Return the name and schema of the tool's one property, which must take a string."""
    properties = tool.schema["properties"]
    if len(properties) != 1:
        found = ", ".join(properties) or "none"
        problem = f"format= needs exactly one str parameter, but it has {found}."
        raise unusable_tool_error(tool.label, [f"{problem} Mark any others as Injected[...]."])
    [(key, node)] = properties.items()
    if not any(allows_type(plain, "string") for plain in alternatives_of(node, tool.definitions)):
        raise unusable_tool_error(tool.label, [f"{key}: gets free text, so annotate it as str."])
    return key, node


# For every kind


def _signature_of(chain: list[Any], settings: Mark) -> Signature:
    try:
        return read_signature(chain, settings.local_names or {}, settings.strict)
    except ValueError as error:  # a builtin, such as `max`, may have none
        problem = f"{error}. Wrap it in a function of your own."
        raise unusable_tool_error(label_of(chain[0]), [problem]) from error


def _check_name(name: object) -> list[str]:
    if isinstance(name, str) and NAME.fullmatch(name):
        return []
    return [
        f"name: {name!r} is not 1 to 64 ASCII letters, digits, '_' or '-'. "
        "Give it another with @tool(name=...)."
    ]


def _description_of(settings: Mark, from_docstring: str) -> str:
    return from_docstring if settings.description is None else settings.description


def _is_async(chain: list[Any]) -> bool:
    """Whether calling it certainly does not block. A sync wrapper of an async function may."""
    first = next((layer for layer in chain if inspect.isfunction(layer)), None)
    return inspect.iscoroutinefunction(first) or inspect.isasyncgenfunction(first)
