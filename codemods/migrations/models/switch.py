"""What the switch to a new model requires of each request. With `--model gpt-6-astra`:

    create(model="gpt-4")                  # must change: the name is retired
    create(model="gpt-4", tools=TOOLS)     # must also move to the Responses API
    create(model=os.environ["MODEL"])      # must change, but its model is set elsewhere
    create(model="gpt-6-astra", stop=".")  # must change: this model refuses `stop`
    create(model="gpt-6-luna")             # stays: the name is current
    create(model="mine")                   # stays: the name is not OpenAI's

Whether and how that can be done is for deciding.py.
"""

from ...api import models
from ...python.syntax import Node, string_value
from ...python.values import Unknown
from ...sources.pins import Pin, Pins
from ...sources.project import Project
from .. import entries
from . import bridging, keys
from .inventory import Inventory
from .mentions import Mention
from .model_requests import ModelRequest

_LITELLM_PREFIX = "openai/"


class ModelSwitch:
    """The switch of one project to one model. It answers questions and changes nothing."""

    def __init__(self, project: Project, inventory: Inventory, new_name: str) -> None:
        self.project = project
        self.inventory = inventory
        self.facts = inventory.facts
        self.code = inventory.facts.code
        self.new_name = new_name
        self.new_model = models.model_named(new_name)
        """None if the table of models does not have it."""
        self.carriers: set[Node] = set()
        """The calls that are given a request's keys, and so may be given its model's name."""
        self._api_places: dict[ModelRequest, set[Node]] = {}
        for request in inventory.requests:
            self.carriers.update(request.carriers)
            self._api_places[request] = set(bridging.find_api_choices(self.facts, request))
        self.reply_names: dict[object, list[Unknown]] = {}
        """By each request's call, its `reply.model` and what is made from that."""
        for value in self.facts.all_values():
            if isinstance(value, Unknown) and value.path[1:2] == ("model",):
                self.reply_names.setdefault(value.root, []).append(value)
        self._sdk_pins = Pins(project, "openai")

    def replaces(self, name: str) -> bool:
        """Whether the new model is to take the place of the model with this name."""
        return models.is_replaceable(name) and name.removeprefix("openai/") != self.new_name

    def replacement_for(self, name: str) -> str:
        """Return the new name, with LiteLLM's `openai/` before it if the old name has that."""
        if name.startswith(_LITELLM_PREFIX) and not self.new_name.startswith(_LITELLM_PREFIX):
            return _LITELLM_PREFIX + self.new_name
        return self.new_name

    def names_to_replace(self, request: ModelRequest) -> dict[Node, str]:
        """Return a request's retired names, by the literal that each is in."""
        names = request.name_literals
        return {literal: name for literal, name in names.items() if self.replaces(name)}

    def old_models(self, request: ModelRequest) -> list[models.Model | None]:
        """Return the models that a request is seen to name, with None for one that stays."""
        names = list(request.name_literals.values())
        names += [source.name for source in self.possible_sources(request)]
        found = [models.model_named(name) if self.replaces(name) else None for name in names]
        return list(dict.fromkeys(found)) or [None]

    def bridge_needs_name(self, request: ModelRequest, name: str) -> bool:
        """Whether the bridge would adapt a request otherwise, if it did not see the old name.

        It learns from `model="gpt-4"` that the request did not reason.
        """
        if self.new_model is None:
            return False
        old_model = models.model_named(name)
        on_chat = not (self.needs_responses(request) or request.is_bridged_to_responses)
        certain_keys = keys.list_certain_keys(self.facts, request)
        for sent_keys in (certain_keys, [*certain_keys, "max_tokens"]):
            with_name = models.adaptation_for(self.new_model, old_model, sent_keys, None, on_chat)
            without = models.adaptation_for(self.new_model, None, sent_keys, None, on_chat)
            if with_name != without:
                return True
        return False

    def name_only_turns_reasoning_off(self, request: ModelRequest) -> bool:
        """Whether `reasoning_effort="none"` would tell the bridge all that the old names do."""
        model, names = self.new_model, self.names_to_replace(request)
        if model is None or request.has_unseen_model or names != request.name_literals:
            return False
        if not any(self.bridge_needs_name(request, name) for name in names.values()):
            return False
        certain_keys = keys.list_certain_keys(self.facts, request)
        for sent_keys in (certain_keys, keys.list_sent_keys(self.facts, request)):
            with_effort = models.adaptation_for(model, None, sent_keys, "none", on_chat=True)
            for old_model in self.old_models(request):
                with_name = models.adaptation_for(model, old_model, sent_keys, None, on_chat=True)
                if with_name != with_effort:
                    return False
        return True

    def refuses_stop(self, request: ModelRequest) -> bool:
        """Whether a request may send a `stop` that the new model does not take."""
        if self.new_model is None or request.is_bridged_to_responses:
            return False
        return "stop" in keys.find_refused_keys(self.facts, request, self.new_model)

    def possible_sources(self, request: ModelRequest) -> list[Mention]:
        """Return the mentions that an unseen model may come from, such as a line in `.env`."""
        if not request.has_unseen_model:
            return []
        sources = []
        for mention in self.inventory.mentions + self.inventory.untraced_mentions:
            if self.replaces(mention.name) and mention.may_be_a_setting:
                sources.append(mention)
        return sources

    def is_model_set_elsewhere(self, request: ModelRequest) -> bool:
        """Whether a request may still get a retired model once its literals are replaced.

        That is so for `os.environ["MODEL"]`. For `os.getenv("MODEL", "gpt-4")`, it is so only if
        the project mentions a retired name somewhere else.
        """
        if not request.has_unseen_model:
            return False
        return not request.name_literals or bool(self.possible_sources(request))

    def must_change(self, request: ModelRequest) -> bool:
        if "openai" not in request.hosts or request.is_ignored:
            return False
        paths = [self.code.path(node) for node in (request.node, *request.name_literals)]
        if self.project.chosen.isdisjoint(paths):
            return False
        if request.bridged_model:
            # The bridge adapts a request only if that names the bridge's model, or a retired one.
            if self._names_only_its_bridged_model(request):
                return False
            bridged_name = string_value(request.bridged_model)
            return bridged_name is not None and bridged_name != self.new_name
        if self._is_refused_under_new_name(request) or self.names_to_replace(request):
            return True
        return self.is_model_set_elsewhere(request)

    def _names_only_its_bridged_model(self, request: ModelRequest) -> bool:
        """Whether this is `bridge(create, model=NAME)(model=NAME)`, and NAME is current."""
        if request.has_unseen_model or self.names_to_replace(request):
            return False
        names = {name.removeprefix(_LITELLM_PREFIX) for name in request.name_literals.values()}
        return names == {string_value(request.bridged_model)}

    def _is_refused_under_new_name(self, request: ModelRequest) -> bool:
        """Whether a request names the new model already, but in a way that the model refuses."""
        if self.new_model is None or request.is_bridged_to_responses:
            return False
        if self.new_name not in request.name_literals.values():
            return False
        if keys.find_refused_keys(self.facts, request, self.new_model):
            return True
        return self.needs_responses(request)

    def requests_moving_with(self, request: ModelRequest) -> list[ModelRequest]:
        """Return a request and all others that would move to the Responses API with it.

        After `create = client.chat.completions.create`, those are all the calls of `create`.
        """
        own_places = self._api_places[request]
        group = []
        for other, places in self._api_places.items():
            if other is request or not places.isdisjoint(own_places):
                group.append(other)
        return group

    def needs_responses(self, request: ModelRequest) -> bool:
        """Whether a request must move to the Responses API, and has not done so yet."""
        if self.new_model is None:
            return False
        if request.is_bridged_to_responses or request.client_kind == "responses":
            return False
        if any(self._may_offer_tools(other) for other in self.requests_moving_with(request)):
            return models.needs_responses(self.new_model, keys=["tools"])
        return models.needs_responses(self.new_model, keys=[])

    def _may_offer_tools(self, request: ModelRequest) -> bool:
        if keys.offers_tools(self.facts, request):
            return True
        return entries.has_unseen_keys(self.facts, request.bodies)

    def pins_below(self, request: ModelRequest, version: str) -> list[Pin]:
        """Return the pins that hold a request's SDK below a version.

        `openai==0.28` is not one of them: code that calls the current SDK is not run with it.
        """
        if request.client_kind not in ("sdk", "helper"):
            return []
        pins = self._sdk_pins.nearest(self.code.path(request.node))
        return [pin for pin in pins if pin.allows_from("1") and not pin.allows_from(version)]
