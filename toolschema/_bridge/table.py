"""The table of models, which the wheel installs under another name than a checkout has."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codemods.api import models
else:
    from .._codemods.api import models

__all__ = ["models"]
