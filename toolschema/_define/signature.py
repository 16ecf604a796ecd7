"""A callable's parameters as its caller sees them, with their types and descriptions."""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass, field
from functools import partial
from inspect import Parameter
from types import FunctionType, MethodType
from typing import Any, NamedTuple, get_args, get_origin

from typing_extensions import NotRequired, Required, is_typeddict

from .._records import Call
from .annotating import raw_annotations
from .docstring import Docs, class_docs, class_docstring, read_docstring
from .hints import (
    QUALIFIERS,
    Scope,
    annotated_text,
    field_hints,
    injected_type,
    resolve,
    type_from_default,
    type_from_docstring,
)
from .layers import class_of, overridden
from .passing import passes
from .settings import held_tools, hidden_tools, label
from .source import field_docstrings, origin_of
from .tool import Supplier

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_STARS = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_OMITTED = object()


class Param(NamedTuple):
    """Like `inspect.Parameter`, which refuses a TypedDict's key such as "from"."""

    name: str
    kind: Any
    default: Any
    annotation: Any


@dataclass
class Signature:
    parameters: list[Param]
    docs: Docs
    hints: dict[str, Any] = field(default_factory=dict)
    """The type of each parameter that the model fills."""
    injected: dict[str, Supplier] = field(default_factory=dict)
    """For each injected parameter, where its value comes from."""
    declared: list[str] = field(default_factory=list)
    """The function's named parameters, with those that a layer has bound."""
    takes_any_keyword: bool = False
    problems: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    """Problems about who supplies a parameter, which count even where hints are not used."""
    warnings: list[str] = field(default_factory=list)


def read_signature(chain: list[Any], local: dict[str, Any], strict: bool | None) -> Signature:
    declared = _declared(chain[-1])
    names = [parameter.name for parameter in declared]
    docs = read_docstring(_docstring(chain), names)
    if isinstance(chain[-1], type):
        docs.texts |= {k: text for k, text in field_docstrings(chain[-1]).items() if k in names}
    signature = Signature([], docs)
    called = _as_called(chain, _unpacked(declared, _scope(chain, local), signature))
    signature.parameters = [p for p in called if p.kind is not Parameter.VAR_KEYWORD]
    signature.takes_any_keyword = len(called) > len(signature.parameters)
    signature.declared = [p.name for p in declared if p.kind not in _STARS]
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in declared):
        stale = [name for name in docs.texts if name not in names]
        signature.warnings += [f"{name}: is documented, but is not a parameter" for name in stale]

    first = signature.parameters[0] if signature.parameters else None
    owner = getattr(chain[-1], "__qualname__", "").rpartition(".")[0]
    if first and first.name == "self" and owner and not owner.endswith("<locals>"):
        signature.problems.append(f"self: it is a method. Take it from an instance of {owner}.")

    inherited = _inherited_injections(chain, signature, local)
    for parameter in signature.parameters:
        try:
            if parameter.name in inherited:
                signature.injected[parameter.name] = inherited[parameter.name]
            else:
                _add(signature, parameter, _scope(chain, local), strict)
        except Exception as error:
            signature.problems.append(f"{parameter.name}: its annotation is unusable: {error}")
    return signature


def _add(signature: Signature, parameter: Param, scope: Scope, strict: bool | None) -> None:
    name = parameter.name
    if parameter.annotation is not Parameter.empty:
        if (injected := injected_type(scope.evaluate(parameter.annotation))) is not None:
            signature.injected[name] = _supplier(injected, scope)
            return
        hint = resolve(parameter.annotation, scope)
        if text := annotated_text(hint):
            signature.docs.texts[name] = text
        if scope.missing:
            raise NameError(
                f"{scope.missing[0]} is not defined at run time. Import it outside "
                "`if TYPE_CHECKING:`, or define it before the function is marked."
            )
    else:
        written = signature.docs.types.get(name, "")
        hint = type_from_docstring(written, scope.module)
        if hint is None and " or " not in written:  # else the default shows one type of several
            hint = type_from_default(parameter.default)
        if hint is None:
            signature.warnings.append(f"{name}: has no type; annotate it")
            hint = str | int | float | bool if strict else Any
    signature.hints[name] = _star_args(hint) if parameter.kind is Parameter.VAR_POSITIONAL else hint


def _star_args(hint: Any) -> Any:
    if getattr(hint, "__unpacked__", False):  # *tuple[int, str]
        return tuple[get_args(hint)]  # type: ignore[misc]
    return get_args(hint)[0] if _is_unpack(hint) else list[hint]


def _is_unpack(hint: Any) -> bool:
    return str(get_origin(hint)).endswith(".Unpack")  # typing's, or the backport


def _unpacked(declared: list[Param], scope: Scope, signature: Signature) -> list[Param]:
    """Put the keys of a TypedDict in the place of `**options: Unpack[...]`."""
    if not declared or declared[-1].kind is not Parameter.VAR_KEYWORD:
        return declared
    *named, rest = declared
    try:
        hint = scope.evaluate(rest.annotation)
        target = resolve(get_args(hint)[0], scope) if _is_unpack(hint) else None
    except Exception:  # this annotation matters only if it is an Unpack
        target = None
    cls: Any = get_origin(target) or target
    if not is_typeddict(cls):
        if "Unpack[" in str(rest.annotation):
            signature.warnings.append(
                f"**{rest.name}: is not offered; Unpack needs a TypedDict that exists at run time"
            )
        return declared
    signature.docs.texts = class_docs(cls).texts | signature.docs.texts
    variables = dict(zip(getattr(cls, "__parameters__", ()), get_args(target), strict=False))
    taken = {parameter.name for parameter in named}
    for name, hint in (field_hints(cls, scope) or raw_annotations(cls)).items():
        required = name in cls.__required_keys__  # which is wrong if annotations are postponed
        while (origin := get_origin(hint)) in QUALIFIERS:
            required = origin is Required or (required and origin is not NotRequired)
            hint = get_args(hint)[0]
        if name not in taken:
            default = Parameter.empty if required else _OMITTED
            named.append(Param(name, Parameter.KEYWORD_ONLY, default, _filled(hint, variables)))
    return named


def _filled(hint: Any, variables: dict[Any, Any]) -> Any:
    """Give a generic TypedDict's field its type arguments."""
    if variables and get_origin(hint) and (free := getattr(hint, "__parameters__", ())):
        return hint[tuple(variables.get(variable, variable) for variable in free)]
    return next((given for variable, given in variables.items() if variable is hint), hint)


def _supplier(hint: Any, scope: Scope) -> Supplier:
    """Tell our `Call` from every other type, a user's own `Call` included."""
    hint = scope.evaluate(hint) if "Call" in str(hint) else hint
    if len(args := get_args(hint)) == 2 and type(None) in args:
        hint = args[args[0] is type(None)]
    if hint is Call:
        return "call"
    if not scope.missing or type(hint).__name__ != "_Unknown":
        return "context"
    # It was imported only for type checkers, so the import statement is all there is to go by.
    root, name = scope.missing[0], hint.__name__
    if origin := origin_of(root, scope.module):
        dotted = origin if root == name else f"{origin}.{name}"
        return "call" if dotted == "toolschema.Call" else "context"
    return "either" if name == "Call" else "context"


def _inherited_injections(
    chain: list[Any], signature: Signature, local: dict[str, Any]
) -> dict[str, Supplier]:
    """Find the parameters that another function's `Injected` keeps from the model."""
    found: dict[str, Supplier] = {}
    for other in (chain, *overridden(chain), *hidden_tools(chain)):
        found |= _injected_in([layer for layer in other if layer is not chain[-1]], local)

    names = {parameter.name for parameter in signature.parameters}
    marked_here = _injected_in(chain[-1:], local)
    for held in held_tools(chain):
        for name, supplier in _injected_in(held, local).items():
            if name not in names or name in found or name in marked_here:
                continue
            defaults = {p.name: p.default for p in _declared(chain[-1])}
            is_passed = passes(chain, defaults, name, held)
            if is_passed or (is_passed is None and _mirrors(names, held)):
                found[name] = supplier
            elif is_passed is None:
                signature.unclear.append(
                    f"{name}: is also injected into {label(held[0])}, which this function holds. "
                    "Mark it Injected[...] if it is the same value. If not, rename it."
                )
    return found


def _mirrors(names: set[str], held: list[Any]) -> bool:
    """Whether a function has all of a held tool's required parameters, as its wrapper would."""
    parameters = _as_called(held, _declared(held[-1]))
    required = [p for p in parameters if p.kind not in _STARS and p.default is Parameter.empty]
    return all(parameter.name in names for parameter in required)


def _injected_in(functions: list[Any], local: dict[str, Any]) -> dict[str, Supplier]:
    found: dict[str, Supplier] = {}
    for function in functions:
        if not isinstance(function, FunctionType):
            continue
        for name, annotation in raw_annotations(function).items():
            scope = Scope(function.__globals__, local)
            try:
                if (injected := injected_type(scope.evaluate(annotation))) is not None:
                    found[name] = _supplier(injected, scope)
            except Exception:  # reported if that annotation is the one in use
                continue
    return found


def _scope(chain: list[Any], local: dict[str, Any]) -> Scope:
    inner = chain[-1]
    module = sys.modules.get(getattr(inner, "__module__", None) or "")
    names: dict[str, Any] = {}
    for layer in chain:
        if isinstance(layer, MethodType):  # types nested in the class
            bases = reversed(class_of(layer).__mro__)
            members = (item for base in bases for item in vars(base).items())
            names.update({name: member for name, member in members if isinstance(member, type)})
    names.update({p.__name__: p for p in getattr(inner, "__type_params__", ())})
    return Scope(getattr(inner, "__globals__", vars(module) if module else {}), {**names, **local})


def _declared(function: Any) -> list[Param]:
    options: dict[str, Any] = {"follow_wrapped": False}
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    return _parameters(inspect.signature(function, **options))


def _parameters(signature: inspect.Signature) -> list[Param]:
    return [Param(p.name, p.kind, p.default, p.annotation) for p in signature.parameters.values()]


def _as_called(chain: list[Any], parameters: list[Param]) -> list[Param]:
    """Apply each layer, from the inside out, hiding what it binds."""
    for layer in reversed(chain[:-1]):
        if isinstance(layer, MethodType):
            parameters = _bind(parameters, 1, {})
        elif isinstance(layer, partial):
            parameters = _bind(parameters, len(layer.args), layer.keywords)
        elif isinstance(stated := getattr(layer, "__signature__", None), inspect.Signature):
            parameters = _parameters(stated)
        elif isinstance(layer, FunctionType):
            parameters = _through_wrapper(_declared(layer), parameters)
    return parameters


def _bind(parameters: list[Param], count: int, keywords: dict[str, Any]) -> list[Param]:
    left = []
    by_name_only = False
    for position, parameter in enumerate(parameters):
        if position < count and parameter.kind in POSITIONAL:
            continue
        if parameter.name in keywords and parameter.kind not in (
            *_STARS,
            Parameter.POSITIONAL_ONLY,
        ):
            by_name_only |= parameter.kind in POSITIONAL
        elif by_name_only and parameter.kind in POSITIONAL:
            left.append(parameter._replace(kind=Parameter.KEYWORD_ONLY))
        elif not (by_name_only and parameter.kind is Parameter.VAR_POSITIONAL):
            left.append(parameter)
    return left


def _through_wrapper(outer: list[Param], inner: list[Param]) -> list[Param]:
    by_name = {parameter.name: parameter for parameter in inner}
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in outer):
        return inner
    if all(parameter.name in by_name and parameter.kind not in _STARS for parameter in outer):
        # It supplies the other arguments itself.
        return [p._replace(annotation=by_name[p.name].annotation) for p in outer]
    # It does not know the inner names, so the arguments must go by position.
    return [
        p._replace(kind=Parameter.POSITIONAL_ONLY) if p.kind in POSITIONAL else p for p in inner
    ]


def _docstring(chain: list[Any]) -> str | None:
    inner = chain[-1]
    if isinstance(inner, type):
        return f"{class_docstring(inner)}\n\n{_own_init_docstring(inner)}"
    for layer in [*chain, *(other[-1] for other in overridden(chain))]:
        # On a partial or another object, `__doc__` may be its class's.
        own = vars(layer) if isinstance(layer, partial) else {"__doc__": layer.__doc__}
        is_described = layer is inner or layer not in chain or hasattr(layer, "__wrapped__")
        if own.get("__doc__") and (is_described or isinstance(layer, partial)):
            return str(own["__doc__"])
    owners = [layer.__self__ for layer in chain if isinstance(layer, MethodType)]
    return type(owners[-1]).__doc__ if owners and inner.__name__ == "__call__" else None


def _own_init_docstring(cls: type) -> str:
    return inspect.cleandoc(getattr(vars(cls).get("__init__"), "__doc__", None) or "")
