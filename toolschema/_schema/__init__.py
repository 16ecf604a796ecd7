"""JSON Schema, and OpenAI's rules for it. Nothing here knows of functions or messages."""
