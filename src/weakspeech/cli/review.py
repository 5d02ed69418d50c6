"""`weakspeech review`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Per, takes_corpus
from weakspeech.cli.model_options import takes_compute, takes_rule_config
from weakspeech.reviewing import SHEET

if TYPE_CHECKING:
    from weakspeech import Compute, Config, Corpus


@takes_corpus
@takes_rule_config
@takes_compute
def review(
    context: typer.Context,
    corpus: "Corpus",
    output: Annotated[Path, typer.Option("--output", "-o", help="The rating sheet to start or go on with.")] = Path(
        SHEET
    ),
    per: Annotated[Per | None, typer.Option(help="What one rating covers. By default, as the ratings so far.")] = None,
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="Who rates. By default, your login name.")] = None,
    form: Annotated[Literal["cape-v", "grbas"] | None, typer.Option(help="Ask a clinical scale's questions.")] = None,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="Shown above the scale.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.", show_default=False)] = 0,
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in your browser.")] = True,
    *,
    config: "Config",
    compute: "Compute",
) -> None:
    """Listen and rate on a local page, which chooses what to rate next."""
    named = context.params["dimensions"]  # the corpus does not say whether its dimensions were asked for
    page: dict[str, Any] = {"per": per, "rater": rater, "form": form, "question": question}
    page["dimensions"] = named.split(",") if named else []
    ws.review(corpus, output, **page, port=port, open_browser=open_browser, config=config, compute=compute)
