"""`--model`: the migration from retired models to a current one. It starts in migration.py."""

from .. import Migration
from .migration import migrate

MIGRATION = Migration(name="model", is_chosen=lambda options: bool(options.model), migrate=migrate)
