"""Where pickles that were written with 0.2.0 look for the class of an `old_replies` reply."""

from ._bridge.core import OldReply

__all__ = ["OldReply"]
