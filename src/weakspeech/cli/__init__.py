"""The `weakspeech` command. Each command is a thin call of a public function, which it imports only when run."""

import gc
import io
import logging
import sys

from weakspeech.cli.flags import FlagFormatter, as_flags
from weakspeech.errors import InputError


def main() -> None:
    gc.set_threshold(200_000)  # collections during the large imports would add half a second to a short run
    from weakspeech.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding="utf-8", errors="backslashreplace"
        )  # a pipe's code page may lack a name's letters
    log = logging.getLogger("weakspeech")
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler()
    handler.setFormatter(FlagFormatter())
    log.handlers = [handler]
    try:
        app()
    except InputError as error:
        print(f"Error: {as_flags(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # spares the last collection at exit
