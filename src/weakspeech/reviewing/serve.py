"""From a corpus to a running page."""

import getpass
import logging
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import uvicorn

from weakspeech.corpus.arguments import as_dimensions
from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.units import mixes_with_ratings
from weakspeech.corpus.tables.values import BLANKS, fold
from weakspeech.corpus.wording import option, quoted
from weakspeech.errors import InputError
from weakspeech.files import StrPath
from weakspeech.pipeline.config import Config, takes_config
from weakspeech.pipeline.suggest import UnitRanker
from weakspeech.pipeline.training_set import corpus_of, features_of
from weakspeech.pipeline.unit_table import require_speakers
from weakspeech.reviewing import SHEET
from weakspeech.reviewing.answers import AnswerStore, asked_so_far, is_fully_rated
from weakspeech.reviewing.app import LOOPBACK, LocalOnlyApp
from weakspeech.reviewing.choose_form import FormOptions, as_rated_on, choose_form
from weakspeech.reviewing.playback import Playback
from weakspeech.reviewing.queues import Queues
from weakspeech.reviewing.retraining import Retrainer
from weakspeech.reviewing.session import RatingSession
from weakspeech.reviewing.sheet import Sheet

log = logging.getLogger("weakspeech")


@takes_config
def review(
    data: Any,
    output: StrPath = SHEET,
    *,
    per: Unit | None = None,
    rater: str | None = None,
    form: str | None = None,
    dimensions: Sequence[str] = (),
    question: str | None = None,
    port: int = 0,
    open_browser: bool = True,
    config: Config,
) -> Path:
    """Serve the rating page on this computer until Ctrl-C, and return the sheet, which `read(ratings=...)` takes.

    `per`, `dimensions` and `scale` (lowest, highest and perhaps a step) are by default those of the ratings so far, or
    else one rating of each clip from 0 to 100. `form` is "cape-v" or "grbas". `classes` gives buttons in place of the
    slider. The data and the other options are those of `train`.
    """
    options = FormOptions(form, as_dimensions(dimensions), question)
    with _listening(port) as listener:
        session = open_session(data, output, per, rater, options, config)
        with serving(session, listener) as (address, one_time_address), suppress(KeyboardInterrupt):
            print(address, flush=True)
            log.info(
                "Open that address to rate as %s. Each rating is saved to %s at once. Ctrl-C stops.",
                *(session.store.rater, output),
            )
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[one_time_address], daemon=True).start()
            while not threading.Event().wait(1):  # Windows sees Ctrl-C only between waits
                pass
    if len(session.sheet.cells):
        ratings = option("ratings", str(output))
        log.info("\nTrain on these ratings with %s, or run the same command to go on.", ratings)
    return Path(output)


def open_session(
    data: Any, output: StrPath, per: Unit | None, rater: str | None, options: FormOptions, config: Config
) -> RatingSession:
    """Check all that can be checked, and only then measure the corpus."""
    corpus, sheet = corpus_of(data, config), Sheet(output)
    if sheet.path.exists() and any(os.path.exists(path) and sheet.path.samefile(path) for path in corpus.sources):
        raise InputError(f"review reads {output} by itself, and goes on where it ends. Leave it out of `ratings=`.")
    with sheet.current():
        rater = _choose_rater(rater, sheet)
        asked = asked_so_far(sheet.cells)
        per = per or (cast(Unit, asked[0].per) if asked else corpus.rated_per)
        _check_unit(corpus, per)
        form = choose_form(corpus, options, config, asked)
        corpus = as_rated_on(corpus, form.dimensions)
        store = AnswerStore(sheet, corpus, per, form, rater)
        if store.own:
            log.info("Going on after answer %d of %s.", len(store.own), rater)

    config = replace(config, model="default")  # the others give no reliability, by which to doubt a rating
    features = features_of(data, corpus, config)
    ranker = UnitRanker(replace(features, corpus=corpus.keep_ratings(is_fully_rated(corpus))), per, config)
    queues = Queues(corpus, per, ranker, config.seed)
    retrainer = Retrainer(ranker.training, corpus, per, config)
    return RatingSession(store, queues, retrainer, Playback(features))


def _choose_rater(given: str | None, sheet: Sheet) -> str:
    """The login name serves unless the sheet knows only others: then it may be one of them, who forgot the option."""
    rater = " ".join((getpass.getuser() if given is None else given).split())
    if fold(rater) in {*BLANKS, "?"}:
        raise InputError(f'The rater "{rater}" would be read as no name. Give another.')
    known = list(dict.fromkeys(filter(None, sheet.cells.rater)))
    if given is None and known and fold(rater) not in map(fold, known):
        raise InputError(
            f"Who is rating? {sheet.name} has answers by {quoted(known)}. Go on as one of them with "
            f"{option('rater', known[-1])}, or join as a new rater with {option('rater', rater)}"
        )
    return rater


def _check_unit(corpus: Corpus, per: Unit) -> None:
    require_speakers(corpus, per)
    if not mixes_with_ratings(corpus, per):
        raise InputError(
            f"{corpus.name} has one rating a {corpus.rated_per}, and ratings of each {per} cannot be mixed with "
            f"those. Use {option('per', corpus.rated_per)}, or set the old ones aside with "
            + option("columns", {"label": ""})
        )


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port}: {error}. Leave `port=` out to get a free one.") from error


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
