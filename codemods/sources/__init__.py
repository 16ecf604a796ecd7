"""Finding, decoding and safely writing files and notebooks, and reading a project's pins."""
