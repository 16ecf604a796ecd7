"""The closing notes: what still keeps a project from running. This comes last, and edits nothing.

    openai.ChatCompletion.create(...)         # needs openai 0.x, which nothing pins
    openai==1.3.5                             # crashes on the httpx that pip now installs
    create(model="gpt-4")                     # names a retired model
    create(model="gpt-6-luna", stop="END")    # has a key that its model refuses
    client.beta.threads.create()              # calls an endpoint that is gone
    ChatOpenAI()                              # takes a framework's default, which is retired
    from toolschema import bridge             # needs a package that is not in the requirements

These are looked for after every run, whichever migrations were chosen. So is a framework that sends
`functions`, which is a legacy use, and so makes the exit code 1.
"""

from pathlib import Path

from ..api import models
from ..api.old_sdk import (
    CURRENT_MAJOR,
    FIRST_SDK_FOR_NEW_HTTPX,
    NEW_HTTPX,
    OLD_SDK_USE,
    SDK_FLOOR,
    find_first_use,
)
from ..python.facts import Facts
from ..report import Finding, Location, ProjectState, Remark
from ..sources.blanking import blank_strings_and_comments
from ..sources.errors import Unreadable
from ..sources.parsing import decode
from ..sources.pins import Pins
from ..sources.project import Project
from . import Migration, Options, Outcome, budgets
from .bridges.requirements import check_requirements
from .bridges.source import find_package_users, find_vendored_users
from .findings import locate_remarks, location_of_match
from .imported import find_imports
from .mocks import find_mocks_of_changed_code
from .models.inventory import Inventory, take_inventory
from .models.keys import find_refused_keys
from .models.model_requests import ModelRequest
from .retired.endpoints import find_retired_endpoints
from .retired.frameworks import find_framework_uses
from .retired.langchain_imports import find_unpinned_langchain
from .retired.searching import trace_suspects
from .sdk.frameworks import find_old_frameworks


def migrate(project: Project, options: Options) -> Outcome:
    old_sdk_uses = _find_old_sdk_uses(project)
    notes = _note_unpinned_old_sdk(project, old_sdk_uses)
    notes += find_mocks_of_changed_code(project)
    notes += find_unpinned_langchain(project)
    notes += check_requirements(project)
    inventory = take_inventory(project, budgets.CLOSING_NOTES, only_if_named=True)
    if inventory is not None:
        notes += _find_retired_models(inventory)
        notes += _find_refused_requests(inventory)
    suspects = trace_suspects(project)
    if suspects is not None:
        notes += find_retired_endpoints(project, suspects)
        notes += find_framework_uses(project, suspects)

    outcome = Outcome(state=_describe_state(project, old_sdk_uses, inventory))
    for finding in notes:
        if not _is_in_scope(project, finding.location.path):
            continue
        # `--model` was asked to leave no retired model, and cannot reach a framework's default.
        is_default_left = options.model and finding.code == "retired-default"
        if finding.code == "framework-functions" or is_default_left:
            outcome.left.append(finding)
        else:
            outcome.notes.append(finding)
    if not outcome.state.uses_old_sdk:
        outcome.notes += _note_pins_that_need_old_httpx(project)
    return outcome


def _is_in_scope(project: Project, path: Path) -> bool:
    """A `.env` counts even if it is not among the chosen files, as when git ignores it."""
    return path in project.chosen or path.name == ".env"


def _describe_state(
    project: Project, old_sdk_uses: list[Location], inventory: Inventory | None
) -> ProjectState:
    chosen = [path for path in project.python_files if path in project.chosen]
    state = ProjectState()
    imports = find_imports(project, "openai", chosen)
    state.uses_sdk = bool(imports)
    state.sdk_pins = _describe_earlier_pins(project, imports)
    state.uses_old_sdk = any(use.path in project.chosen for use in old_sdk_uses)
    state.uses_package_bridge = not project.chosen.isdisjoint(find_package_users(project))
    state.uses_vendored_bridge = not project.chosen.isdisjoint(find_vendored_users(project))
    if inventory is not None:
        for name in _list_sent_names(inventory):
            state.models[name] = models.describe_shutdown(name) is not None
    return state


def _describe_earlier_pins(project: Project, imports: list[Location]) -> dict[str, str]:
    pins = Pins(project, "openai")
    earlier: dict[str, str] = {}
    for place in imports:
        for pin in pins.nearest(place.path):
            # With no 0.x code left, a pin to 0.x is a step to take, and not what the project is on.
            if pin.allows_from("1") and not pin.allows_from(CURRENT_MAJOR):
                earlier.setdefault(f"openai{pin.allowed}", pin.path.name)
    return earlier


def _list_sent_names(inventory: Inventory) -> list[str]:
    """Return the text models that reach OpenAI, once the bridge has replaced what it will."""
    names = [mention.name for mention in inventory.mentions if mention.is_sent]
    for request in inventory.requests:
        if "openai" not in request.hosts:
            continue
        written = list(request.name_literals.values())
        if request.bridged_model:
            names += inventory.facts.strings(request.bridged_model)
            written = [name for name in written if not models.is_replaceable(name)]
        names += written
    return [name for name in names if models.model_named(name) and models.is_for_text(name)]


# The old SDK


def _find_old_sdk_uses(project: Project) -> list[Location]:
    """Return each file's first use of openai 0.x that is not in a string or a comment."""
    places = []
    for path in project.python_files:
        use = find_first_use(project.data(path))
        if use is None:
            continue
        try:
            document = decode(path, project.data(path))
        except Unreadable:
            places.append(location_of_match(path, use))
            continue
        # One byte for each character keeps the offsets right.
        use = OLD_SDK_USE.search(blank_strings_and_comments(document).encode("ascii", "replace"))
        if use:
            line, column, _ = document.locate(use.start())
            places.append(Location(path, line, column))
    return places


def _note_unpinned_old_sdk(project: Project, uses: list[Location]) -> list[Finding]:
    """Note the uses of openai 0.x for which pip would install a newer one."""
    if not uses:
        return []
    pins = Pins(project, "openai")
    unpinned = []
    for use in uses:
        if all(pin.allows_from(SDK_FLOOR) for pin in pins.nearest(use.path)):
            unpinned.append(use)

    # The advice for `unpinned-sdk` is to upgrade, which would break such a framework.
    if unpinned and find_old_frameworks(project, project.python_files, has_old_code=True):
        code = "unpinned-framework"
        reason = "this needs openai 0.x, as a framework here may too, and nothing pins the SDK"
    else:
        code = "unpinned-sdk"
        reason = "this needs openai 0.x, and no pin keeps a new install from breaking it"
    return [Finding(use, code, reason) for use in unpinned]


def _note_pins_that_need_old_httpx(project: Project) -> list[Finding]:
    """Note each pin on an early 1.x SDK, wherever it is, unless httpx is held back beside it."""
    chosen = [path for path in project.python_files if path in project.chosen]
    sdk_pins, httpx_pins = Pins(project, "openai"), Pins(project, "httpx")
    notes = []
    for place in find_imports(project, "openai", chosen):
        for pin in sdk_pins.nearest(place.path):
            if not pin.allows_from("1") or pin.allows_from(FIRST_SDK_FOR_NEW_HTTPX):
                continue
            if all(httpx.allows_from(NEW_HTTPX) for httpx in httpx_pins.nearest(place.path)):
                reason = (
                    f"openai{pin.allowed} crashes on `proxies` with the httpx that a new install "
                    f"brings; make it openai>={SDK_FLOOR}, or add httpx<{NEW_HTTPX}"
                )
                notes.append(Finding(Location(pin.path, pin.line, 1), "sdk-pin", reason))
    return list(dict.fromkeys(notes))


# Models


def _find_retired_models(inventory: Inventory) -> list[Finding]:
    """Return the retired names that are sent to OpenAI, or may be."""
    remarks = []
    # With no request in sight, or one whose model is unseen, any setting may be what is sent.
    may_send_a_setting = not inventory.requests
    for request in inventory.requests:
        if "openai" not in request.hosts or request.is_ignored:
            continue
        remarks += _remark_on_retired_names(request)
        if request.has_unseen_model and not request.bridged_model:
            may_send_a_setting = True
    findings = locate_remarks(inventory.facts.code, remarks)

    mentions = []
    for mention in inventory.mentions:
        # The requests in sight are for text, and so tell nothing of where "tts-1" goes.
        may_be_sent = may_send_a_setting or not models.is_for_text(mention.name)
        if mention.is_sent or (may_be_sent and mention.may_be_a_setting):
            mentions.append(mention)
    for mention in mentions + inventory.untraced_mentions:
        reason = models.describe_shutdown(mention.name) or ""
        findings.append(Finding(mention.location, _code_for_retired(mention.name), reason))
    return findings


def _code_for_retired(name: str) -> str:
    """The two codes differ in their remedy, since `--model` replaces only general models."""
    return "retired-model" if models.is_replaceable(name) else "retired-special-model"


def _remark_on_retired_names(request: ModelRequest) -> list[Remark]:
    remarks = []
    for literal, name in request.name_literals.items():
        if request.bridged_model and models.is_replaceable(name):
            continue  # the bridge replaces it at run time
        shutdown = models.describe_shutdown(name)
        if shutdown:
            remarks.append(Remark(_code_for_retired(name), literal, shutdown))
    return remarks


def _find_refused_requests(inventory: Inventory) -> list[Finding]:
    """Return the requests that name a current model, which refuses them as they are written."""
    remarks = []
    for request in inventory.requests:
        if request.hosts != {"openai"} or request.is_ignored:
            continue
        if request.bridged_model or request.is_bridged_to_responses:
            continue  # the bridge adapts it at run time
        for name in dict.fromkeys(request.name_literals.values()):
            refusal = _why_model_refuses(inventory.facts, request, name)
            if refusal:
                remarks.append(refusal)
    return locate_remarks(inventory.facts.code, remarks)


def _why_model_refuses(facts: Facts, request: ModelRequest, name: str) -> Remark | None:
    """Return None if the model takes the request, and also if it is unknown or retired."""
    model = models.model_named(name)
    if model is None or model.shutdown:
        return None
    refused_keys = find_refused_keys(facts, request, model)
    if request.client_kind != "responses" and models.needs_responses(model, refused_keys):
        what = "requests" if model.chat == "nothing" else "tools"
        return Remark("refused-api", request.node, f"{name} takes {what} only on Responses")
    if refused_keys:
        listed = ", ".join(f"`{key}`" for key in refused_keys)
        return Remark("refused-key", request.node, f"{name} refuses {listed} as this is written")
    return None


MIGRATION = Migration(name="closing notes", is_chosen=lambda options: True, migrate=migrate)
