"""Writing that loses nothing."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from weakspeech.errors import InputError

StrPath = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """The path of an output, whatever the caller passed."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the name of a file to write, not {path!r:.60}.")
    return Path(path)


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any slow work, an output that cannot be written or that would replace an input."""
    target = as_path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if target.exists() and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise InputError(f"{target} is one of this run's inputs. Choose another name for the output.")
    if _is_pipe_or_device(target):
        return
    with _write_errors_explained(target):
        tempfile.TemporaryFile(dir=target.resolve().parent).close()  # `atomic` will write beside it
        if target.exists():
            target.open("ab").close()  # fails where the file is read-only, or Excel has it open


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` only once it is whole and on disk."""
    with _write_errors_explained(as_path(path)):
        if _is_pipe_or_device(path):  # which cannot be replaced
            yield Path(path)
            return
        target = Path(path).resolve()
        partial = target.with_name(f".{secrets.token_hex(4)}.partial{Path(path).suffix}")
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, partial)  # a private file stays private
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _is_pipe_or_device(path: StrPath) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _write_errors_explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that you may write there, that the disk has room and that no other program has the file open."
        ) from error
