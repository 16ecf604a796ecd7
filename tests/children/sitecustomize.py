"""What every Python process that a test starts runs first, by way of PYTHONPATH.

Such a process lives for a second, and would spend a third of it looking for garbage among the
classes of `openai`: again and again as it imports them, and then as it exits.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
