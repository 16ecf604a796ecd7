"""The migration from the 0.x SDK to the current one. Start reading at migration.py."""

from .. import Migration
from . import azure_version
from .migration import migrate

MIGRATION = Migration(name="SDK", is_chosen=lambda options: options.sdk, migrate=migrate)
AZURE_VERSION = Migration(
    name="Azure's version", is_chosen=lambda options: options.sdk, migrate=azure_version.migrate
)
