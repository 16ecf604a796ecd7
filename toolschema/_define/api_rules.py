"""The rules for definitions, under the name by which the scripted server imports them."""

from .._wire.functions.rules import is_legal_name, list_problems, problems

__all__ = ["is_legal_name", "list_problems", "problems"]
