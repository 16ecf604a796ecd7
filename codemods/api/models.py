"""What is known about models."""

import re

_SHUTDOWNS = {
    r"gpt-3\.?5-turbo.*|gpt-4(-.*)?|o1(-.*)?|o3-mini.*|o4-mini.*": "was shut down by 2026-10-23",
    r"gpt-5(-mini)?(-20.*)?|o3(-20.*)?": "was shut down on 2026-12-11",
    r"gpt-4(o|\.1)(-mini)?(-20.*)?": "shuts down on 2027-01-14",
}


def shutdown(model: str) -> str | None:
    name = model.removeprefix("openai/")
    return next(
        (f"{name} {fate}" for names, fate in _SHUTDOWNS.items() if re.fullmatch(names, name)), None
    )


def refuses_parallel_flag(model: str) -> bool:
    """The o-series refuses `parallel_tool_calls`, even when it is false."""
    return bool(re.search(r"(^|/)o[134](-|$)", model))
