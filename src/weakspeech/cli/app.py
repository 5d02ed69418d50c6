"""The list of commands."""

import typer

from weakspeech.cli.check import check
from weakspeech.cli.demo import demo
from weakspeech.cli.evaluate import evaluate
from weakspeech.cli.learning import label, suggest, train
from weakspeech.cli.measuring import cache, measure
from weakspeech.cli.predicting import info, predict
from weakspeech.cli.reproduce import reproduce
from weakspeech.cli.review import review
from weakspeech.cli.segment import segment

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def weakspeech() -> None:
    """Severity and intelligibility models from many recordings and few expert ratings."""


app.command()(demo)
app.command()(check)
app.command()(segment)
app.command()(measure)
app.command()(suggest)
app.command()(review)
app.command()(label)
app.command()(train)
app.command()(predict)
app.command()(info)
app.command()(evaluate)
app.command()(cache)
app.add_typer(reproduce, name="reproduce")
