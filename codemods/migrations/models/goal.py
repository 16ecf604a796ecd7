"""What a move to one model asks of each request."""

from ...api import models
from ...python.syntax import Node, keyword, string
from ...sources.pins import Pin, Pins
from ...sources.project import Project
from .. import entries
from . import bridging, keys
from .mentions import Mention
from .survey import Asking, Survey


class Goal:
    def __init__(self, project: Project, found: Survey, name: str) -> None:
        self.project, self.found, self.name = project, found, name
        self.facts, self.code = found.facts, found.facts.code
        self.model = models.model_named(name)
        """None if nothing is known of it."""
        self._pins = Pins(project, "openai")
        self._routes = {each: bridging.route(self.facts, each).keys() for each in found.askings}
        named = [name for each in found.askings for name in each.literals.values()]
        self._names_a_model = bool(found.mentions or found.unread) or any(
            not models.is_placeholder(name) for name in named
        )

    def replaces(self, name: str) -> bool:
        return models.is_replaceable(name) and name.removeprefix("openai/") != self.name

    def retired(self, asking: Asking) -> dict[Node, str]:
        """Return the names in a request that are to go, by the literal that each is written in."""
        found: dict[Node, str] = {n: x for n, x in asking.literals.items() if self.replaces(x)}
        # In a project that names no real model, a bare word is all that the flag can mean.
        written = keyword(asking.request.node, "model")
        if written and not self._names_a_model and asking.request.client != "litellm":
            word = string(written) or ""
            found |= {written: word} if models.is_placeholder(word) and word != self.name else {}
        return found

    def sources(self, asking: Asking) -> list[Mention]:
        """Return the mentions from which a model that is not in sight may come."""
        loose = (*self.found.mentions, *self.found.unread) if asking.has_unseen_model else ()
        return [each for each in loose if self.replaces(each.name) and each.may_be_a_setting]

    def is_set_outside(self, asking: Asking) -> bool:
        """Whether a model that is not in sight may do more than override the code's default."""
        return asking.has_unseen_model and bool(self.sources(asking) or not asking.literals)

    def is_due(self, asking: Asking) -> bool:
        paths = map(self.code.path, (asking.request.node, *asking.literals))
        if (
            "openai" not in asking.hosts
            or asking.is_ignored
            or self.project.chosen.isdisjoint(paths)
        ):
            return False
        if asking.bridged_model:
            return string(asking.bridged_model) not in (self.name, None)
        is_refused = (
            self.model
            and self.name in asking.literals.values()
            and not asking.is_on_responses
            and (
                keys.refusals(self.facts, asking.request, self.model)
                or self.needs_responses(asking)
            )
        )
        return bool(is_refused or self.retired(asking)) or self.is_set_outside(asking)

    def sharing(self, asking: Asking) -> list[Asking]:
        """Return the requests that would change their API together with this one."""
        route = self._routes[asking]
        return [each for each in self._routes if each is asking or self._routes[each] & route]

    def needs_responses(self, asking: Asking) -> bool:
        """Whether a request has yet to move there."""
        if self.model is None or asking.is_on_responses or asking.request.client == "responses":
            return False
        may_offer = any(
            keys.offers_tools(self.facts, each.request)
            or entries.has_unseen_keys(self.facts, each.request.bodies)
            for each in self.sharing(asking)
        )
        return models.needs_responses(self.model, ["tools"] * may_offer)

    def pins_below(self, asking: Asking, version: str) -> list[Pin]:
        """Return the pins that hold the SDK below a version. One for 0.x is merely out of date."""
        is_sdk = asking.request.client in ("sdk", "helper")
        pins = self._pins.nearest(self.code.path(asking.request.node)) if is_sdk else []
        return [pin for pin in pins if pin.allows_from("1") and not pin.allows_from(version)]
