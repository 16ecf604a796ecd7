"""Whether a project may use the bridge, and from where.

    from toolschema import bridge       # the package: --bridge
    from openai_bridge import bridge    # a file of the project's own: --vendor-bridge

The other migrations ask `source.may_bridge`, and wrap requests as if for the package. The one in
migration.py runs after them, and points each file's import at the right bridge. So a project that
an earlier `--bridge` wrapped is switched over by the same code.
"""
