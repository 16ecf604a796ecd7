"""What a result's part holds, for the APIs to choose a form. Each takes only some types."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import TYPE_CHECKING

from .reply import CallResult, Json

if TYPE_CHECKING:
    from .._records import Part

PDF = "application/pdf"
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXTS = ("json", "xml", "yaml", "toml", "javascript", "sql")


def is_image(part: Part) -> bool:
    return part.media_type in _IMAGES


def base64_in(part: Part) -> str | None:
    """Return None for a part that is only an address."""
    return part.url.partition(",")[2] if part.url.startswith("data:") else None


def text_in(part: Part) -> str | None:
    """Return the contents of a text file."""
    is_text = part.media_type.startswith("text/") or part.media_type.endswith(_TEXTS)
    try:
        return base64.b64decode(data).decode() if is_text and (data := base64_in(part)) else None
    except ValueError:
        return None


def written(
    answer: CallResult, write: Callable[[Part], Json | None]
) -> tuple[str, list[tuple[Part, Json]]]:
    """Return the text, which owns up to the parts that have no form, and the others' forms."""
    text, forms = answer.text, []
    for part in answer.parts:
        if form := write(part):
            forms.append((part, form))
        else:
            what = part.media_type if base64_in(part) else f"{part.media_type} from {part.url}"
            text += f"\n[{part.name} was not sent: this API does not take {what}]"
    return text, forms
