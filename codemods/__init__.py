"""The engine behind `toolschema migrate`. It is not a public import.

Imports are relative, because the wheel installs this package as `toolschema._codemods`. This file
imports nothing, so that the bridge can read `api.models` with no dependency installed.
"""
