"""Which parameter each argument of a call goes to.

def ask(city, days=1, *others, **options): ...

ask("Oslo", 2, 3)         city: "Oslo"    days: 2    others: a list that holds 3
ask("Oslo", unit="C")     city: "Oslo"               options: a dict with the key "unit"
ask(*values)              city, days and others may each get any item of `values`
ask(**settings)           city: settings["city"]     days: settings["days"]
                          options: a dict with all that `settings` holds
"""

from collections.abc import Sequence

import libcst as cst

from .members import Members
from .values import ANY_KEY, Argument, Container, Func, Value


def fill_parameters(members: Members, function: Func, args: Sequence[Argument]) -> None:
    """Add the values of a call's arguments to the parameters of the function that it runs."""
    tables = members.tables
    params = function.node.params

    # A parameter leaves both of these when a positional argument fills it.
    by_position = [*params.posonly_params, *params.params]
    if function.bound:
        by_position = by_position[1:]
    by_name = {param.name.value: param for param in (*by_position, *params.kwonly_params)}

    extra_positional: list[Value] = []
    for arg in args:
        if arg.star == "**":
            keywords = {other.keyword for other in args}
            for name, param in by_name.items():
                if name not in keywords:
                    tables.variables.add(param.name, members.get_item_of_each(arg.values, name))
        elif arg.star == "*":
            items = members.iterate(arg.values)
            extra_positional += items
            for param in by_position:
                tables.variables.add(param.name, items)
        elif arg.keyword:
            if arg.keyword in by_name:
                tables.variables.add(by_name[arg.keyword].name, arg.values)
        elif by_position:
            param = by_position.pop(0)
            del by_name[param.name.value]
            tables.variables.add(param.name, arg.values)
        else:
            extra_positional += arg.values

    if isinstance(params.star_arg, cst.Param):
        star_args = Container(params.star_arg, "list")
        tables.store(star_args, ANY_KEY, extra_positional)
        tables.variables.add(params.star_arg.name, [star_args])
    if params.star_kwarg:
        star_kwargs = Container(params.star_kwarg, "keywords")
        tables.store_keywords(star_kwargs, [arg for arg in args if arg.keyword not in by_name])
        tables.variables.add(params.star_kwarg.name, [star_kwargs])
