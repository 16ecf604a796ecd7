"""From a callable to a `Tool`. Nothing here knows an API's message shapes.

`marking` is `@tool`, which only takes notes. `toolbox` reads the `tools` argument. On first use,
`cache` asks `build` for the record: `signature` says what the callable takes, `validator` and
`natural_schema` make a schema of that, and `parsing` reads each call's arguments. The `given_*`
files do the same for a schema that is written by hand.
"""
