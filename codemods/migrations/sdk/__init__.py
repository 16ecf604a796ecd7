"""The migration from the 0.x SDK to the current one. Start reading at migration.py."""

from .. import Migration
from .migration import migrate

MIGRATION = Migration(name="SDK", is_chosen=lambda options: options.sdk, migrate=migrate)
