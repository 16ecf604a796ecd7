"""`--model`: the migration from retired models to a current one. It starts in migration.py."""

from .. import Migration
from .migration import plan

MIGRATION = Migration(name="model", is_chosen=lambda options: bool(options.model), plan=plan)
