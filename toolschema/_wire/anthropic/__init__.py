"""Anthropic's Messages API, for definitions and `dispatch`."""

from .messages import choice, definitions, read, recognise
from .stream import assembler

TITLE = "Anthropic Messages"

__all__ = ["TITLE", "assembler", "choice", "definitions", "read", "recognise"]
