"""The migration from the 0.x SDK to the current one."""

from .. import Migration
from .migration import plan

MIGRATION = Migration(name="SDK", is_chosen=lambda options: options.sdk, plan=plan)
