"""Write every change or none.

Beside each file to be changed, such as `app.py`, two hidden files exist for a moment:

    .app.py.XXXX.tmp   the staged file: the new bytes, which are renamed to `app.py`
    .app.py.XXXX.old   the backup: the old bytes, which are renamed back if anything fails

A new file has no backup. It is put in place first, and deleted if anything fails.
"""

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

_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if hasattr(signal, "SIGHUP"):  # Windows has none
    _STOP_SIGNALS.append(signal.SIGHUP)


def why_protected(path: Path) -> str | None:
    """Return the reason why a file must not be replaced, if there is one."""
    status = path.stat()
    is_writable = status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)
    if not is_writable:
        return "read-only"
    if status.st_nlink > 1:
        return "hard-linked, and its other names would keep the old code"
    return None


def write_all(changes: Sequence[Change]) -> None:
    """Stage the new files, then rename them into place. Undo on any error or signal."""
    transaction = _Transaction()
    with _defer_signals() as received_signals:
        try:
            for change in changes:
                transaction.stage(change)
            for change in sorted(changes, key=lambda change: change.before is not None):
                transaction.put_in_place(change)
                if received_signals:
                    raise KeyboardInterrupt
            transaction.check_nothing_was_saved()
        except BaseException as error:
            backups_left = transaction.roll_back()
            if backups_left:
                names = ", ".join(str(backup) for backup in backups_left)
                raise MigrationError(
                    f"Writing failed, and so did undoing it. The originals are in {names}."
                ) from error
            if isinstance(error, OSError):
                raise MigrationError(f"Writing failed, so no file was changed: {error}") from error
            raise
        finally:
            transaction.clean_up()


class _Transaction:
    """The hidden files of one `write_all`. Each is noted before it is filled, which may fail."""

    def __init__(self) -> None:
        self._staged: dict[Change, Path] = {}
        self._backups: dict[Change, Path] = {}
        self._created: list[Change] = []

    def stage(self, change: Change) -> None:
        """Write the new bytes beside the file, with its owner and permissions."""
        path = change.path
        descriptor, name = tempfile.mkstemp(
            prefix=f".{path.name[:100]}.", suffix=".tmp", dir=path.parent
        )
        self._staged[change] = Path(name)
        with open(descriptor, "wb") as file:
            file.write(change.after)
            file.flush()
            os.fsync(descriptor)
        if hasattr(os, "chown"):
            with suppress(OSError):
                status = path.parent.stat() if change.before is None else path.stat()
                os.chown(name, status.st_uid, status.st_gid)
        if change.before is not None:
            shutil.copymode(path, name)

    def put_in_place(self, change: Change) -> None:
        """Back the file up, and rename the staged file over it."""
        staged = self._staged[change]
        if change.before is None:
            self._create(change)
            return
        backup = staged.with_suffix(".old")
        self._backups[change] = backup
        try:
            os.link(change.path, backup)  # unlike a copy, it gets whatever is saved from here on
        except OSError:
            shutil.copy2(change.path, backup)
        _check_holds(change.path, change.before, change)
        os.replace(staged, change.path)

    def _create(self, change: Change) -> None:
        """Claim the name, which fails if it is taken by now, and rename the staged file over it."""
        change.path.touch(exist_ok=False)
        self._created.append(change)
        shutil.copymode(change.path, self._staged[change])  # what the umask gives a new file
        os.replace(self._staged[change], change.path)

    def check_nothing_was_saved(self) -> None:
        """Notice an editor's save just before a rename, in the backup, or after it, in the file."""
        for change, backup in self._backups.items():
            _check_holds(backup, change.before, change)
            _check_holds(change.path, change.after, change)

    def roll_back(self) -> list[Path]:
        """Put the backups back. Return those that cannot be, which `clean_up` then spares."""
        backups_left = []
        for change, backup in list(self._backups.items()):
            try:
                if change.path.read_bytes() == change.after:  # anything else is the user's own
                    os.replace(backup, change.path)
            except OSError:
                backups_left.append(backup)
                del self._backups[change]
        if not backups_left:  # or else a file that stays changed may import a new one
            for change in self._created:
                with suppress(OSError):
                    if change.path.read_bytes() in (b"", change.after):
                        change.path.unlink()
        return backups_left

    def clean_up(self) -> None:
        """Delete the hidden files that are still there."""
        for file in (*self._staged.values(), *self._backups.values()):
            with suppress(OSError):
                file.unlink()


def _check_holds(file: Path, expected: bytes | None, change: Change) -> None:
    if file.read_bytes() != expected:
        raise MigrationError(
            f"{change.path} changed during the run. Nothing was written; run again."
        )


@contextmanager
def _defer_signals() -> Iterator[list[int]]:
    """Collect signals in a list, so that none can cut a rename, or the undoing of one, short."""
    received: list[int] = []
    old_handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other may set handlers
        for number in _STOP_SIGNALS:
            old_handlers[number] = signal.signal(number, lambda caught, _: received.append(caught))
    try:
        yield received
    finally:
        for number, handler in old_handlers.items():
            signal.signal(number, handler)
