"""From a corpus to a running page."""

import getpass
import logging
import os
import shlex
import socket
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import uvicorn

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.scale import find_scale
from weakspeech.corpus.ratings.units import mixes_with_ratings
from weakspeech.corpus.tables.values import BLANKS, fold
from weakspeech.errors import InputError
from weakspeech.files import StrPath, check_output
from weakspeech.pipeline.study import Settings
from weakspeech.pipeline.suggest import Chooser
from weakspeech.reviewing import QUESTION, SHEET
from weakspeech.reviewing.answers import AnswerStore, units_and_scales
from weakspeech.reviewing.app import LOOPBACK, LocalOnlyApp
from weakspeech.reviewing.form import Form, choose_form
from weakspeech.reviewing.queues import Queues
from weakspeech.reviewing.retraining import Retrainer
from weakspeech.reviewing.session import RatingSession
from weakspeech.reviewing.sheet import Sheet

log = logging.getLogger("weakspeech")


def review(
    corpus: Corpus,
    output: StrPath = SHEET,
    *,
    per: Unit | None = None,
    rater: str | None = None,
    scale: Sequence[float] = (),
    question: str = QUESTION,
    port: int = 0,
    open_browser: bool = True,
    **settings: Any,
) -> Path:
    """Serve the rating page on this computer until Ctrl-C, and return the sheet, which `read(ratings=...)` takes.

    `per` and `scale` (lowest, highest and perhaps a step) are by default those of the ratings so far, or else the clip
    and 0 to 100. `classes` gives buttons in place of the slider. The other settings are those of `train`.
    """
    with _listening(port) as listener:
        session = open_session(corpus, output, per=per, rater=rater, scale=scale, question=question, **settings)
        with serving(session, listener) as (address, once), suppress(KeyboardInterrupt):
            print(address, flush=True)
            log.info("Open that address to rate as %s. Each rating is saved to %s at once. Ctrl-C stops.",
                     session.store.rater, output)  # fmt: skip
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[once], daemon=True).start()
            while not threading.Event().wait(1):  # Windows sees Ctrl-C only between waits
                pass
    if len(session.sheet.cells):
        form = session.store.form
        options = shlex.join(["--ratings", str(output), *["--classes", ",".join(form.classes)] * form.ordered])
        log.info("\nTrain on these ratings with %s, or run the same command to go on.", options)
    return Path(output)


def open_session(
    corpus: Corpus,
    output: StrPath,
    *,
    per: Unit | None = None,
    rater: str | None = None,
    scale: Sequence[float] = (),
    question: str = QUESTION,
    **settings: Any,
) -> RatingSession:
    """Check all that can be checked, and only then measure the corpus."""
    settings = {"memo": {}, **settings}
    chosen, sheet = Settings(**settings), Sheet(output)
    if sheet.path.exists() and any(os.path.exists(path) and sheet.path.samefile(path) for path in corpus.sources):
        raise InputError(f"review reads {output} by itself, and goes on where it ends. Leave it out of --ratings.")
    check_output(output, [*corpus.inputs, *(rule.file for rule in chosen.rules if rule.file)])
    rater = " ".join((getpass.getuser() if rater is None else rater).split())
    if fold(rater) in {*BLANKS, "?"}:
        raise InputError(f'--rater "{rater}" would be read as no name. Give another.')

    resumed_per, resumed_scale = next(iter(units_and_scales(sheet.cells)), (None, None))
    per = per or cast(Unit, resumed_per) or corpus.rated_per
    _check_unit(corpus, per)
    found = find_scale(corpus, chosen.classes, chosen.cuts)
    form = choose_form(corpus, found, scale, chosen, Form.parse(resumed_scale) if resumed_scale else None)
    store = AnswerStore(sheet, corpus, per, form, rater)
    if resumed := store.own:
        log.info("Going on after answer %d of %s.", len(resumed), rater)

    chooser = Chooser(corpus.with_labels(np.full(len(corpus), np.nan)), per, chosen)
    retrainer = Retrainer(corpus, settings | {"classes": form.classes} if form.ordered else settings)
    return RatingSession(store, Queues(corpus, per, chooser, chosen.seed), retrainer, question)


def _check_unit(corpus: Corpus, per: Unit) -> None:
    if not mixes_with_ratings(corpus, per):
        raise InputError(
            f"{corpus.name} has one rating a {corpus.rated_per}, and ratings of each {per} cannot be mixed with "
            f"those. Use --per {corpus.rated_per}, or set the old ones aside with --column label="
        )


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port}: {error}. Leave --port out to get a free one.") from error


@contextmanager
def serving(session: RatingSession, listener: socket.socket) -> Iterator[tuple[str, str]]:
    """Yield the page's address, and one that works once. The server has its own thread, so a notebook can run it."""
    app = LocalOnlyApp(session)
    config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    root = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms
    with ExitStack() as stack:
        session.retrainer.start()
        stack.callback(session.retrainer.close)
        stack.callback(session.close)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        yield f"{root}/{app.token}/", f"{root}/{app.one_time_token}"
