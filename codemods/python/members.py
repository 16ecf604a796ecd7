"""Read and write the attributes and items of values.

    bot.history               get_attribute        bot.history = []        set_attribute
    options["model"]          get_item             {**options}             merge
    for turn in history:      iterate              vars(bot)               copy_fields

The *owner* is the value on the left of the dot or the bracket. These methods take values, which
expressions.py has worked out from the syntax.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import libcst as cst

from .facts import Facts
from .imports import Imports
from .syntax import Node, decorator_names, parameters
from .tables import Tables
from .values import (
    ANY,
    ANY_KEY,
    SESSION,
    Class,
    Const,
    Container,
    Func,
    Instance,
    Package,
    Part,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    as_text,
    is_dict,
    is_text,
)


@dataclass
class Members:
    facts: Facts
    tables: Tables
    imports: Imports

    # Attributes

    def get_attribute(self, owner: Value, name: str, node: Node) -> list[Value]:
        """Return the values of `owner.name`. `node` is the place in the source that asks."""
        match owner:
            case Part():
                return [self.tables.library.member(owner, name)]
            case Unknown() if owner == SESSION:  # its attributes and its keys are the same thing
                return self.facts.lookup(owner, name)
            case Unknown():
                return [*self.facts.stored(owner, name), owner.with_step(name)]
            case Package():
                return self._get_module_attribute(owner, name, visited=())
            case Instance() | Class():
                return self._get_class_attribute(owner, name, node)
            case Const() if name == "value":  # `Role.USER.value`, where `USER = "user"` in an Enum
                return [owner]
            case Const() | Container() | Text():  # standard_methods.py knows their methods
                return []
        return [ANY.with_step(name)]

    def set_attribute(self, owner: Value, name: str, values: Values) -> None:
        """Record `owner.name = value`."""
        if isinstance(owner, (Instance, Class)):
            self.tables.store(Instance(owner.node), name, values)
            self._call_setters(owner.node, name, values)
        elif isinstance(owner, Package):
            file = self.imports.file_of(owner)
            if file:
                self.tables.globals.add((file, name), values)
        elif isinstance(owner, Unknown):
            # Any unknown object may be behind ANY, so what is put there must not come back out.
            key = ANY_KEY if owner.root == "?" else name
            self.tables.store(owner, key, values)

    # Items

    def get_item(self, owner: Value, key: Hashable) -> list[Value]:
        """Return the values of `owner[key]`. The key `ANY_KEY` asks for any item."""
        match owner:
            case Part() if isinstance(key, str):
                return [self.tables.library.member(owner, key)]
            case Part():
                return [self.tables.library.item(owner)]
            case Container(kind="tuple") if isinstance(key, int) and key >= 0:
                return self.facts.lookup(owner, key)
            case Container(kind="list" | "tuple"):
                return self.facts.lookup(owner, ANY_KEY)
            case Container() | Unknown():
                return self.facts.lookup(owner, key)
            case Text():
                return [owner]
            case Const() if is_text(owner):
                return as_text([owner], self.tables.library)
            case Const():
                return []
        return [ANY]

    def get_item_of_each(self, owners: Values, key: Hashable) -> list[Value]:
        """Return the values of `owner[key]` for all these owners together."""
        items: list[Value] = []
        for owner in owners:
            items += self.get_item(owner, key)
        return items

    def iterate(self, owners: Values) -> list[Value]:
        """Return the values of `item` in `for item in owner`, for all these owners together."""
        items: list[Value] = []
        for owner in owners:
            if is_dict(owner):
                items.append(Text())  # a key
            else:
                items += self.get_item(owner, ANY_KEY)
        return items

    def merge(self, container: Value, sources: Values) -> list[Value]:
        """Add the contents of `sources` to a container, as `[*source]` and `{**source}` do.

        A `Part` has no stored contents to add to a dict. Return each such part as the library says
        it is once made into a dict: `{**reply}` is both a new container and `reply` in that form.
        """
        self.tables.copy_items(container, sources)
        objects = [source for source in sources if isinstance(source, (Part, Instance))]
        if not is_dict(container):
            if objects:
                self.tables.store(container, ANY_KEY, self.iterate(objects))
            return []

        converted_parts = []
        for source in objects:
            if isinstance(source, Instance):
                self.copy_fields(source, container)
            else:
                converted_parts.append(self.tables.library.converted(source, "dict"))
        return converted_parts

    def copy_fields(self, instance: Instance, container: Value) -> None:
        """Store an object's fields in a dict. It gets no `Entry`, since no key is spelled out."""
        self.tables.merged_from.add(container, [instance])
        for cls in self.facts.lineage(instance.node):
            annotated = self.annotated_fields(cls)
            assigned = [str(key) for key in self.facts.keys(Instance(cls))]
            for name in dict.fromkeys(annotated + assigned):
                defaults: Values = []
                if name in annotated:
                    defaults = self.find_in_class_bodies([cls], name) or []
                values = self.facts.stored(Instance(cls), name)
                self.tables.store(container, name, [*values, *defaults])

    # Modules

    def _get_module_attribute(
        self, package: Package, name: str, visited: tuple[Package, ...]
    ) -> list[Value]:
        """Return the values of `package.name`: a submodule, a global, or a name imported by `*`."""
        submodule = self.imports.find_submodule(package, name)
        file = self.imports.file_of(package)
        if file is None or not self.tables.loaded[file]:
            if submodule:
                return [submodule]
            return [Unknown((file or "?", name))]

        values: list[Value] = []
        if submodule:
            values.append(submodule)
        bindings = self.facts.code.modules[file].top.bindings.get(name, ())
        for binding in bindings:
            values += self.facts.values_bound_at(binding.node)
        values += self.tables.globals[file, name]

        if not submodule and not bindings and package not in visited:
            modules = self.tables.star_imports[file]
            values += self.find_in_star_imports(modules, name, (*visited, package))
        return values

    def find_in_star_imports(
        self, modules: list[Package | Unknown], name: str, visited: tuple[Package, ...] = ()
    ) -> list[Value]:
        """Return the values that a name may get from `from module import *` of these modules.

        `visited` has the modules that led here, since two may import `*` from each other.
        """
        values: list[Value] = []
        for module in modules:
            if isinstance(module, Package):
                values += self._get_module_attribute(module, name, visited)
            else:
                values.append(module.with_step(name))
        return values

    # Classes

    def _get_class_attribute(self, owner: Instance | Class, name: str, node: Node) -> list[Value]:
        """Return the values of `bot.name` or `Bot.name`.

        They are what is assigned to that field anywhere, and what the class's body defines.
        """
        if name == "__dict__":
            fields = Container(node, "dict")
            self.copy_fields(Instance(owner.node), fields)
            return [fields]
        if name == "__class__":
            return [Class(owner.node)]

        lineage = self.facts.lineage(owner.node)
        members = self.find_in_class_bodies(lineage, name)
        values: list[Value] = []
        for cls in lineage:
            values += self.facts.stored(Instance(cls), name)
        if members is None:
            return values + self._find_in_unloaded_bases(lineage, name)
        return values + self.bind_methods(members, owner, node)

    def _find_in_unloaded_bases(self, lineage: list[cst.ClassDef], name: str) -> list[Value]:
        """Return an unknown for each base class that may define a name once its file is loaded."""
        values: list[Value] = []
        for cls in lineage:
            for base in self.facts.bases(cls):
                # A root that is a string means an outside package, which is never loaded.
                if isinstance(base, Unknown) and not isinstance(base.root, str):
                    values.append(base.with_step(name))
        return values

    def _call_setters(self, cls: cst.ClassDef, name: str, values: Values) -> None:
        """Pass assigned values to the method under `@name.setter`, if the class has one."""
        members = self.find_in_class_bodies(self.facts.lineage(cls), name)
        for member in members or ():
            if isinstance(member, Func) and "setter" in decorator_names(member.node):
                self.tables.variables.add(parameters(member.node)[-1].name, values)

    def find_in_class_bodies(self, classes: list[cst.ClassDef], name: str) -> list[Value] | None:
        """Return a name's values in the first class whose body defines it, or None if none does."""
        for cls in classes:
            bindings = self.facts.code.scope_inside(cls).bindings.get(name)
            if bindings:
                values: list[Value] = []
                for binding in bindings:
                    values += self.facts.values_bound_at(binding.node)
                return values
        return None

    def annotated_fields(self, cls: cst.ClassDef) -> list[str]:
        """Return the names that a class's body declares as `name: type`, as a dataclass does."""
        code = self.facts.code
        names = []
        for name, bindings in code.scope_inside(cls).bindings.items():
            if type(code.parent(bindings[0].node)) is cst.AnnAssign:
                names.append(name)
        return names

    def bind_methods(self, members: Values, owner: Instance | Class, node: Node) -> list[Value]:
        """Return what values from a class's body become when `node` reads them from an owner.

        A function becomes a bound method, or is called if it is a property. Others are unchanged.
        """
        values: list[Value] = []
        for member in members:
            if isinstance(member, Func) and not member.bound:
                values += self._bind_method(member, owner, node)
            else:
                values.append(member)
        return values

    def _bind_method(self, function: Func, owner: Instance | Class, node: Node) -> Values:
        """Return the values of `owner.function`, which depend on the function's decorators."""
        names = decorator_names(function.node)
        if "staticmethod" in names:
            return [function]
        if isinstance(owner, Class) and "classmethod" not in names:  # `Bot.ask(bot)`
            return [function]

        method = Func(function.node, bound=True)
        if "property" in names or "cached_property" in names:
            self.tables.targets.setdefault(node, []).append(Target("enters", method))
            return self.facts.returns(function.node)
        if "setter" in names:  # it has the same name as its property, but a read does not run it
            return []
        return [method]
