"""Changes to source text. They are splices, since libcst does not reproduce every file exactly."""
