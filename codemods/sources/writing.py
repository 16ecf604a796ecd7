"""Write every change or none."""

import os
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .changes import Change
from .errors import MigrationError

_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def protection(path: Path) -> str | None:
    """Return the reason why a file must not be replaced, if there is one."""
    status = path.stat()
    if not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        return "read-only"
    return (
        "hard-linked, and its other names would keep the old code" if status.st_nlink > 1 else None
    )


def write_all(changes: Sequence[Change]) -> None:
    """Stage the new files, then rename them into place. Undo on any error or signal."""
    staged: dict[Change, Path] = {}
    originals: dict[Change, Path] = {}
    with _deferred_signals() as received:
        try:
            for change in changes:
                _stage(change, staged)
            for change, new in staged.items():
                old = originals[change] = new.with_suffix(".old")
                _keep(change.path, old)
                _check(change, change.path, change.before)
                os.replace(new, change.path)
                if received:
                    raise KeyboardInterrupt
            for change, old in originals.items():  # a save may have come around the rename
                _check(change, old, change.before)
                _check(change, change.path, change.after)
        except BaseException as error:
            stranded = [change for change, old in originals.items() if not _restore(change, old)]
            if kept := ", ".join(str(originals.pop(change)) for change in stranded):
                raise MigrationError(
                    f"Writing failed, and so did undoing it. The originals are in {kept}."
                ) from error
            if isinstance(error, OSError):
                raise MigrationError(f"Writing failed, so no file was changed: {error}") from error
            raise
        finally:
            for file in (*staged.values(), *originals.values()):
                with suppress(OSError):
                    file.unlink()


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collect signals, so that none can cut a rename, or the undoing of one, short."""
    received: list[int] = []
    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _stage(change: Change, staged: dict[Change, Path]) -> None:
    path = change.path
    handle, name = tempfile.mkstemp(prefix=f".{path.name[:100]}.", suffix=".tmp", dir=path.parent)
    staged[change] = Path(name)
    with open(handle, "wb") as file:
        file.write(change.after)
        file.flush()
        os.fsync(handle)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(name, path.stat().st_uid, path.stat().st_gid)
    shutil.copymode(path, name)


def _keep(path: Path, old: Path) -> None:
    try:
        os.link(path, old)  # unlike a copy, it also gets whatever is saved from now on
    except OSError:
        shutil.copy2(path, old)


def _check(change: Change, file: Path, expected: bytes) -> None:
    if file.read_bytes() != expected:
        raise MigrationError(
            f"{change.path} changed during the run. Nothing was written; run again."
        )


def _restore(change: Change, old: Path) -> bool:
    try:
        if change.path.read_bytes() == change.after:  # anything else is the user's own
            os.replace(old, change.path)
    except OSError:
        return False
    return True
