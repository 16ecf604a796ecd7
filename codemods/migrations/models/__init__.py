"""The migration from retired models to a current one."""

from .. import Migration
from .planning import plan

MIGRATION = Migration(name="model", is_chosen=lambda options: bool(options.model), plan=plan)
