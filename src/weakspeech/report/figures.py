"""A matplotlib drawing as an image inside the page."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, BLUE, ORANGE, GREY = "#1c2430", "#1f5fa8", "#c2571a", "#7b8694"
SIZE_INCHES = (4.3, 3.4)  # two side by side on paper, and still readable alone on a phone
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "weakspeech",
    "text.parse_math": False,  # a class may have a dollar in its name
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}


def data_url(draw: Callable[[Axes], None], *, has_names: bool = False) -> str:
    """The drawing as SVG. Margins are fitted, which doubles the time, only where the axes carry users' names."""
    svg = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        figure = Figure(SIZE_INCHES, layout="constrained" if has_names else None)
        margins = None if has_names else {"left": 0.16, "right": 0.97, "bottom": 0.13, "top": 0.98}
        draw(figure.subplots(gridspec_kw=margins))
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def tick_labels(names: Sequence[str], width: int = 13) -> list[str]:
    """Wrapped to three lines. If any is cut short, all are numbered as `numbered` numbers them in the tables."""
    return [_wrapped(name, width) for name in numbered(names, width)]


def numbered(names: Sequence[str], width: int = 13) -> list[str]:
    is_any_cut = any(_wrapped(name, width).endswith("…") for name in names)
    return [f"({number}) {name}" if is_any_cut else name for number, name in enumerate(names, 1)]


def _wrapped(name: str, width: int) -> str:
    printable = "".join(filter(str.isprintable, name))
    return textwrap.fill(printable, width, max_lines=3, placeholder="…")
