"""The loop behind `run`, `arun`, `stream` and `astream`."""
