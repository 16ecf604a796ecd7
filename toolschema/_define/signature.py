"""Read what a callable takes: each parameter's type and description, and who supplies it.

    def refund(order: str, user: Injected[str], reason="none"): ...

The model fills `order` and `reason`, which is a `str` by its default. The context gives `user`.
"""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass, field
from functools import partial
from inspect import Parameter
from types import FunctionType, MethodType
from typing import Any, get_args, get_origin

from typing_extensions import NotRequired, Required, is_typeddict

from .._records import Call
from .annotating import annotations_of
from .docstring import Docs, class_docstring_of, read_class_docs, read_docstring
from .hints import (
    QUALIFIERS,
    Scope,
    UnknownName,
    description_of,
    field_hints_of,
    injected_type_of,
    resolve_hint,
    type_from_default,
    type_from_docstring,
)
from .layers import class_of, find_overridden
from .parameters import STARS, Param, apply_layers, parameters_of
from .passing import is_passed_on
from .settings import find_held_tools, find_hidden_tools, label_of
from .source import field_docstrings_of, origin_of
from .tool import Supplier

_OMITTED = object()  # the default of a TypedDict's optional key


@dataclass
class Signature:
    """What a callable takes, and what is wrong with it."""

    parameters: list[Param]
    docs: Docs
    hints: dict[str, Any] = field(default_factory=dict)
    """The type of each parameter that the model fills."""
    injected: dict[str, Supplier] = field(default_factory=dict)
    """For each injected parameter, where its value comes from."""
    declared: list[str] = field(default_factory=list)
    """The names in the `def`, even those that a partial binds, but not `*args` or `**kwargs`."""
    takes_any_keyword: bool = False
    untyped: list[str] = field(default_factory=list)
    """The parameters for which no type was found."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each is a parameter's name, and why it cannot be offered."""
    injection_problems: list[str] = field(default_factory=list)
    """Problems about whether a parameter is injected, which count even with a given schema."""
    warnings: list[str] = field(default_factory=list)


def read_signature(chain: list[Any], local: dict[str, Any], strict: bool | None) -> Signature:
    """Read a callable's layers. `local` has the local variables that its annotations name."""
    declared = parameters_of(chain[-1])
    names = [parameter.name for parameter in declared]
    signature = Signature(parameters=[], docs=_read_docs(chain, names))
    signature.declared = [p.name for p in declared if p.kind not in STARS]
    unpacked = _unpack_keywords(declared, _scope_of(chain, local), signature)
    for parameter in apply_layers(chain, unpacked):
        if parameter.kind is Parameter.VAR_KEYWORD:
            signature.takes_any_keyword = True
        else:
            signature.parameters.append(parameter)

    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in declared):
        for name in signature.docs.texts:
            if name not in names:
                signature.warnings.append(f"{name}: is documented, but is not a parameter")
    if signature.parameters and signature.parameters[0].name == "self":
        owner = getattr(chain[-1], "__qualname__", "").rpartition(".")[0]
        if owner and not owner.endswith("<locals>"):
            problem = f"it is a method. Take it from an instance of {owner}."
            signature.problems.append(("self", problem))

    inherited = _find_inherited_injections(chain, signature, local)
    for parameter in signature.parameters:
        if parameter.name in inherited:
            signature.injected[parameter.name] = inherited[parameter.name]
            continue
        try:
            _read_parameter(signature, parameter, _scope_of(chain, local), strict)
        except Exception as error:
            signature.problems.append((parameter.name, f"its annotation is unusable: {error}"))
    return signature


# Types


def _read_parameter(
    signature: Signature, parameter: Param, scope: Scope, strict: bool | None
) -> None:
    """Enter a parameter in the signature's `injected`, or else in its `hints`."""
    name = parameter.name
    if parameter.annotation is Parameter.empty:
        hint = _guess_type(parameter, signature.docs, scope)
        if hint is None:
            signature.untyped.append(name)
            hint = (str | int | float | bool) if strict else Any  # strict mode has no Any
    else:
        injected = injected_type_of(scope.evaluate(parameter.annotation))
        if injected is not None:
            signature.injected[name] = _supplier_of(injected, scope)
            return
        hint = resolve_hint(parameter.annotation, scope)
        if text := description_of(hint):
            signature.docs.texts[name] = text
        if scope.missing:
            raise NameError(
                f"{scope.missing[0]} is not defined at run time. Import it outside "
                "`if TYPE_CHECKING:`, or define it before the function is marked."
            )
    if parameter.kind is Parameter.VAR_POSITIONAL:
        hint = _star_args_type_of(hint)
    signature.hints[name] = hint


def _guess_type(parameter: Param, docs: Docs, scope: Scope) -> Any:
    """Return the type that the docstring or the default gives, or None."""
    documented = docs.types.get(parameter.name, "")
    hint = type_from_docstring(documented, scope.module)
    if hint is None and " or " not in documented:  # else the default shows one type of several
        return type_from_default(parameter.default)
    return hint


def _star_args_type_of(hint: Any) -> Any:
    """Return the type of all of `*args`, given its annotation: `list[int]` for `int`."""
    if getattr(hint, "__unpacked__", False):  # *tuple[int, str]
        return tuple[get_args(hint)]  # type: ignore[misc]
    return get_args(hint)[0] if _is_unpack(hint) else list[hint]


def _is_unpack(hint: Any) -> bool:
    return str(get_origin(hint)).endswith(".Unpack")  # typing's, or the backport


def _unpack_keywords(declared: list[Param], scope: Scope, signature: Signature) -> list[Param]:
    """Put the keys of a TypedDict in the place of `**options: Unpack[...]`."""
    if not declared or declared[-1].kind is not Parameter.VAR_KEYWORD:
        return declared
    *named, rest = declared
    try:
        hint = scope.evaluate(rest.annotation)
        target = resolve_hint(get_args(hint)[0], scope) if _is_unpack(hint) else None
    except Exception:  # this annotation matters only if it is an Unpack
        target = None
    cls: Any = get_origin(target) or target
    if not is_typeddict(cls):
        if "Unpack[" in str(rest.annotation):  # by its text, as it may not have been evaluated
            signature.warnings.append(
                f"**{rest.name}: is not offered; Unpack needs a TypedDict that exists at run time"
            )
        return declared
    signature.docs.texts = read_class_docs(cls).texts | signature.docs.texts
    taken = {parameter.name for parameter in named}
    keys = _read_keys(cls, get_args(target), scope)
    return named + [key for key in keys if key.name not in taken]


def _read_keys(cls: Any, type_arguments: tuple[Any, ...], scope: Scope) -> list[Param]:
    """Return a TypedDict's keys as keyword parameters."""
    variables = dict(zip(getattr(cls, "__parameters__", ()), type_arguments, strict=False))
    keys = []
    for name, hint in (field_hints_of(cls, scope) or annotations_of(cls)).items():
        is_required = name in cls.__required_keys__  # which is wrong if annotations are postponed
        while get_origin(hint) in QUALIFIERS:
            if get_origin(hint) in (Required, NotRequired):
                is_required = get_origin(hint) is Required
            hint = get_args(hint)[0]
        default = Parameter.empty if is_required else _OMITTED
        keys.append(Param(name, Parameter.KEYWORD_ONLY, default, _fill_variables(hint, variables)))
    return keys


def _fill_variables(hint: Any, variables: dict[Any, Any]) -> Any:
    """Give a generic TypedDict's field its type arguments: `list[T]` becomes `list[int]`."""
    if not variables:
        return hint
    for variable, argument in variables.items():
        if variable is hint:
            return argument
    if get_origin(hint) and getattr(hint, "__parameters__", ()):
        return hint[tuple(variables.get(variable, variable) for variable in hint.__parameters__)]
    return hint


def _scope_of(chain: list[Any], local: dict[str, Any]) -> Scope:
    """Return the names that the innermost function's annotations can see."""
    function = chain[-1]
    names: dict[str, Any] = {}
    for layer in chain:
        if isinstance(layer, MethodType):
            names.update(_nested_classes_of(class_of(layer)))
    for variable in getattr(function, "__type_params__", ()):
        names[variable.__name__] = variable
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    module_names = vars(module) if module else {}
    return Scope(getattr(function, "__globals__", module_names), {**names, **local})


def _nested_classes_of(cls: type) -> dict[str, type]:
    found = {}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items():
            if isinstance(member, type):
                found[name] = member
    return found


# Injection


def _supplier_of(hint: Any, scope: Scope) -> Supplier:
    """Say where the T of `Injected[T]` comes from. Only our own `Call` is the call."""
    if "Call" in str(hint):  # no other quoted type is evaluated, since it need not be valid
        hint = scope.evaluate(hint)
    args = get_args(hint)
    if len(args) == 2 and type(None) in args:  # `Call | None`
        hint = args[1] if args[0] is type(None) else args[0]
    if hint is Call:
        return "call"
    if not scope.missing or not isinstance(hint, UnknownName):
        return "context"
    # It was imported only for type checkers, so the import statement is all there is to go by.
    first_name = scope.missing[0]  # `ts` in `ts.Call`
    last_name = hint.__name__
    if origin := origin_of(first_name, scope.module):
        dotted = origin if first_name == last_name else f"{origin}.{last_name}"
        return "call" if dotted == "toolschema.Call" else "context"
    return "either" if last_name == "Call" else "context"


def _find_inherited_injections(
    chain: list[Any], signature: Signature, local: dict[str, Any]
) -> dict[str, Supplier]:
    """Find the parameters that another function's `Injected` keeps from the model.

    That may be a wrapper, an overridden method, or a tool to which this one passes the value.
    If `refund` is a tool that takes `user: Injected[str]`, then `user` is injected here too:

        def make_logged(refund):
            def logged(order, user):
                return refund(order, user)
    """
    found: dict[str, Supplier] = {}
    for other in (chain, *find_overridden(chain), *find_hidden_tools(chain)):
        found |= _injections_of([layer for layer in other if layer is not chain[-1]], local)

    names = {parameter.name for parameter in signature.parameters}
    own = _injections_of(chain[-1:], local)
    for held in find_held_tools(chain):
        for name, supplier in _injections_of(held, local).items():
            if name not in names or name in found or name in own:
                continue
            defaults = {p.name: p.default for p in parameters_of(chain[-1])}
            is_passed = is_passed_on(chain, defaults, name, held)
            if is_passed or (is_passed is None and _has_all_required(names, held)):
                found[name] = supplier
            elif is_passed is None:
                signature.injection_problems.append(
                    f"{name}: is also injected into {label_of(held[0])}, which this function holds."
                    " Mark it Injected[...] if it is the same value. If not, rename it."
                )
    return found


def _has_all_required(names: set[str], held: list[Any]) -> bool:
    """Whether a function has all of a held tool's required parameters, as its wrapper would."""
    parameters = apply_layers(held, parameters_of(held[-1]))
    required = [p for p in parameters if p.kind not in STARS and p.default is Parameter.empty]
    return all(parameter.name in names for parameter in required)


def _injections_of(functions: list[Any], local: dict[str, Any]) -> dict[str, Supplier]:
    """Return the parameters that any of these functions annotates as `Injected`."""
    found: dict[str, Supplier] = {}
    for function in functions:
        if not isinstance(function, FunctionType):
            continue
        for name, annotation in annotations_of(function).items():
            scope = Scope(function.__globals__, local)
            try:
                injected = injected_type_of(scope.evaluate(annotation))
                if injected is not None:
                    found[name] = _supplier_of(injected, scope)
            except Exception:  # reported if that annotation is the one in use
                continue
    return found


# Descriptions


def _read_docs(chain: list[Any], names: list[str]) -> Docs:
    inner = chain[-1]
    if not isinstance(inner, type):
        return read_docstring(_docstring_of(chain), names)
    init_docstring = inspect.cleandoc(getattr(vars(inner).get("__init__"), "__doc__", None) or "")
    docs = read_docstring(f"{class_docstring_of(inner)}\n\n{init_docstring}", names)
    for name, text in field_docstrings_of(inner).items():
        if name in names:
            docs.texts[name] = text
    return docs


def _docstring_of(chain: list[Any]) -> str | None:
    """Return the outermost docstring that is about the tool, or else an overridden method's."""
    inner = chain[-1]
    for layer in [*chain, *(other[-1] for other in find_overridden(chain))]:
        if isinstance(layer, partial):
            text = vars(layer).get("__doc__")  # and not that of the class `partial`
        elif layer is inner or layer not in chain or hasattr(layer, "__wrapped__"):
            # The function itself, a method that it overrides, or a wrapper made with `wraps`.
            text = layer.__doc__
        else:  # a wrapper made without `wraps` describes itself
            continue
        if text:
            return str(text)
    instances = [layer.__self__ for layer in chain if isinstance(layer, MethodType)]
    if instances and inner.__name__ == "__call__":
        return type(instances[-1]).__doc__
    return None
