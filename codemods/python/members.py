"""What a value gives when it is asked for an attribute, a key or its items."""

from collections.abc import Hashable
from dataclasses import dataclass

import libcst as cst

from .facts import Facts
from .imports import Imports
from .syntax import Node, decorators, parameters
from .tables import Tables
from .values import (
    ANY,
    ITEMS,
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

    def attribute(self, owner: Value, name: str, at: Node) -> list[Value]:
        match owner:
            case Part():
                return [self.tables.library.member(owner, name)]
            case Unknown():
                own = self.facts.stored(owner, name)
                return (
                    self.facts.lookup(owner, name) if owner == SESSION else [*own, owner.then(name)]
                )
            case Package():
                return self._of_module(owner, name, ())
            case Instance() | Class():
                return self._of_class(owner, name, at)
            case Const() if name == "value":  # a member of an Enum
                return [owner]
            case Const() | Container() | Text():
                return []
        return [ANY.then(name)]

    def item(self, owner: Value, key: Hashable) -> list[Value]:
        match owner:
            case Part():
                library = self.tables.library
                return [library.member(owner, key) if isinstance(key, str) else library.item(owner)]
            case Container() if not is_dict(owner):
                is_exact = owner.kind == "tuple" and isinstance(key, int) and key >= 0
                return self.facts.lookup(owner, key if is_exact else ITEMS)
            case Container() | Unknown():
                return self.facts.lookup(owner, key)
            case Text():
                return [owner]
            case Const():
                return as_text([owner], self.tables.library) if is_text(owner) else []
        return [ANY]

    def iterate(self, owners: Values) -> list[Value]:
        return [v for one in owners for v in ([Text()] if is_dict(one) else self.item(one, ITEMS))]

    def absorb(self, target: Value, sources: Values) -> list[Value]:
        """Let a container take over others' contents. Return the parts that it then stands for."""
        self.tables.spread(target, sources)
        others = [value for value in sources if isinstance(value, (Part, Instance))]
        if not is_dict(target):
            if others:
                self.tables.put(target, ITEMS, self.iterate(others))
            return []
        for instance in (value for value in others if isinstance(value, Instance)):
            self.dump(instance, target)
        return [self.tables.library.converted(v, "dict") for v in others if isinstance(v, Part)]

    def dump(self, instance: Instance, target: Value) -> None:
        """Give a dict an object's fields. It gets no entries, since no key is spelled out."""
        self.tables.sources.add(target, [instance])
        for cls in self.facts.lineage(instance.node):
            declared = self.declared_fields(cls)
            for name in dict.fromkeys([*declared, *map(str, self.facts.keys(Instance(cls)))]):
                defaults = self.declared([cls], name) if name in declared else None
                self.tables.put(target, name, [*self._field([cls], name), *(defaults or ())])

    def assign(self, owner: Value, name: str, values: Values) -> None:
        if isinstance(owner, (Instance, Class)):
            self.tables.put(Instance(owner.node), name, values)
            for member in self.declared(self.facts.lineage(owner.node), name) or ():
                if isinstance(member, Func) and "setter" in decorators(member.node):
                    self.tables.variables.add(parameters(member.node)[-1].name, values)
        elif isinstance(owner, Package) and (file := self.imports.file_of(owner)):
            self.tables.globals.add((file, name), values)
        elif isinstance(owner, Unknown):
            # Any unknown object may be behind ANY, so what is put there must not come back out.
            self.tables.put(owner, ITEMS if owner.root == "?" else name, values)

    # Modules

    def _of_module(self, package: Package, name: str, seen: tuple[Package, ...]) -> list[Value]:
        child, file = self.imports.child(package, name), self.imports.file_of(package)
        found: list[Value] = [child] if child else []
        if file is None or not self.tables.loaded[file]:
            return found or [Unknown((file or "?", name))]
        bindings = self.facts.code.modules[file].top.bindings.get(name, ())
        found += [value for binding in bindings for value in self.facts.variable(binding.node)]
        found += self.tables.globals[file, name]
        if not (child or bindings or package in seen):
            found += self.starred(self.tables.stars[file], name, (*seen, package))
        return found

    def starred(
        self, sources: list[Package | Unknown], name: str, seen: tuple[Package, ...] = ()
    ) -> list[Value]:
        """Look for a name in whatever a module imports with `*`."""
        found: list[Value] = []
        for source in sources:
            if isinstance(source, Package):
                found += self._of_module(source, name, seen)
            else:
                found.append(source.then(name))
        return found

    # Classes

    def _of_class(self, owner: Instance | Class, name: str, at: Node) -> list[Value]:
        if name == "__dict__":
            self.dump(Instance(owner.node), fields := Container(at, "dict"))
            return [fields]
        if name == "__class__":
            return [Class(owner.node)]
        lineage = self.facts.lineage(owner.node)
        members = self.declared(lineage, name)
        found = self._field(lineage, name)
        if members is None:  # a base class that is not loaded yet may have it
            bases = [base for cls in lineage for base in self.facts.bases(cls)]
            found += [
                b.then(name)
                for b in bases
                if isinstance(b, Unknown) and not isinstance(b.root, str)
            ]
        return found + [value for member in members or () for value in self.bind(member, owner, at)]

    def _field(self, lineage: list[cst.ClassDef], name: str) -> list[Value]:
        return [value for cls in lineage for value in self.facts.stored(Instance(cls), name)]

    def declared(self, lineage: list[cst.ClassDef], name: str) -> list[Value] | None:
        """Return what the body of the first class that has this name gives it."""
        for cls in lineage:
            if bindings := self.facts.code.opened_by(cls).bindings.get(name):
                return [v for binding in bindings for v in self.facts.variable(binding.node)]
        return None

    def declared_fields(self, cls: cst.ClassDef) -> list[str]:
        code = self.facts.code
        names = code.opened_by(cls).bindings.items()
        return [
            name for name, [first, *_] in names if type(code.parent(first.node)) is cst.AnnAssign
        ]

    def bind(self, member: Value, owner: Instance | Class, at: Node) -> Values:
        if not isinstance(member, Func) or member.bound:
            return [member]
        marks = decorators(member.node)
        if "staticmethod" in marks or (isinstance(owner, Class) and "classmethod" not in marks):
            return [member]
        method = Func(member.node, bound=True)
        if marks & {"property", "cached_property"}:
            self.tables.targets.setdefault(at, []).append(Target("enters", method))
            return self.facts.returns(member.node)
        return [] if "setter" in marks else [method]
