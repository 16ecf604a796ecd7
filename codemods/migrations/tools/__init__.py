"""The migration from `functions` and `function_call` to `tools` and `tool_choice`."""

from .. import Migration
from .planning import plan

MIGRATION = Migration(name="tools", is_chosen=lambda options: True, plan=plan)
