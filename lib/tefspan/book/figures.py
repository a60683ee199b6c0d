"""The book's one theme, and the pictures that several chapters draw."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import noto_cjk_sans_otc
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import blended_transform_factory
from numpy.typing import ArrayLike

from tefspan.book.chapter import say
from tefspan.statistics import Estimate

BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, _, SKY = sns.color_palette("colorblind").as_hex()

# A method's name in figures, and the colour and the marker that it keeps through the book.
_METHODS = {
    "tef": ("TEF", BLUE, "o"),
    "direct": ("Direct", "#3b3b3b", "s"),
    "majority_vote": ("Majority Vote", ORANGE, "^"),
    "soft_vote": ("Soft Vote", GREEN, "D"),
    "tef_no_entropy": ("TEF without entropy", SKY, "v"),
    "tef_no_log_odds": ("TEF without log-odds", PURPLE, "p"),
    "ruspan_concat": ("RUSPAN, CONCAT", ORANGE, "o"),
    "ruspan_diff": ("RUSPAN, DIFF", BROWN, "o"),
    "ruspan_condiff": ("RUSPAN, CONDIFF", PINK, "o"),
    "ruspan_no_align": ("RUSPAN", RED, "o"),
    "rim": ("RIM", SKY, "o"),
    "rim_reindexed": ("RIM, reindexed", BLUE, "o"),
    "sequence_classification": ("Fixed head, with rubric", PURPLE, "o"),
    "sequence_classification_no_rubric": ("Fixed head, no rubric", "#7f4f78", "o"),
    "rubric_retrieval": ("Rubric retrieval", "#a89f00", "o"),
    "answer_rubric_alignment": ("Answer-rubric alignment", "#2f4f4f", "o"),
    "trained_generation": ("Trained generation", "#8c510a", "o"),
    "zero_shot_generation": ("Zero-shot generation", "#bfa37a", "o"),
    "default_scorer": ("tefspan's default", GREEN, "s"),
    "branches": ("branches", RED, "o"),
    "mpnet": ("mpnet", PURPLE, "s"),
    "minilm": ("MiniLM", SKY, "D"),
    "words": ("words", "#555555", "^"),
    "commonest": ("Commonest level", GREY, "o"),
    "tfidf": ("TF-IDF regression", "#555555", "o"),
}
NAMES = {key: name for key, (name, _, _) in _METHODS.items()}
COLOURS = {name: colour for name, colour, _ in _METHODS.values()}
_MARKERS = {name: marker for name, _, marker in _METHODS.values()}
_MODIFIERS = {"descriptions": "lean removed", "labels": "fitted to labels", "tempered": "with a temperature"}
HEADING: dict[str, Any] = {"family": "DejaVu Sans", "weight": "bold", "size": 9}  # Noto CJK has no bold
WIDTH = 5.6  # inches: narrow enough for its text to be read on a phone


def side_name(side: str) -> str:
    """A method or rule with its modifiers, such as `ruspan_no_align names_only`, in a reader's words."""
    method, *modifiers = side.split(" ")
    if method not in NAMES:
        return side
    words = [_MODIFIERS.get(word, word.replace("_", " ")) for word in modifiers if word != "none"]
    return f"{NAMES[method]} ({', '.join(words)})" if words else NAMES[method]


def style_of(name: str) -> dict[str, Any]:
    """The colour and marker of a method's name. With a modifier in brackets, the marker is hollow."""
    method = name if name in COLOURS else name.partition(" (")[0]
    colour = COLOURS.get(method, BLUE)
    filling = colour if method == name else "white"
    return {"color": colour, "marker": _MARKERS.get(method, "o"), "markerfacecolor": filling}


def use_theme() -> None:
    for font in Path(noto_cjk_sans_otc.__file__).parent.rglob("*.ttc"):
        font_manager.fontManager.addfont(font)
    settings = {"figure.figsize": (WIDTH, 3.2), "figure.dpi": 120, "figure.constrained_layout.use": True}
    settings |= {"font.family": ["DejaVu Sans", "Noto Sans CJK JP"], "axes.titlelocation": "left"}
    settings |= {"lines.markeredgewidth": 1.2, "lines.markersize": 5.5}
    sns.set_theme("paper", "whitegrid", "colorblind", font_scale=1.15, rc=settings)
    pd.set_option("display.max_colwidth", None, "display.max_columns", None, "display.width", 200)


def _fill_evenly(text: str, width: int) -> str:
    """Wrap it in as few lines as `width` allows, of about equal length, so that no word is left alone."""
    lines = len(textwrap.wrap(text, width))
    while lines > 1 and len(textwrap.wrap(text, width - 1)) == lines:
        width -= 1
    return textwrap.fill(text, width)


def draw_key(ax: Axes, columns: int = 4) -> None:
    """Put the legend of `ax` under the figure, where it can cover no data."""
    handles, labels = ax.get_legend_handles_labels()
    if inside := ax.get_legend():
        inside.remove()
    plt.gcf().legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def show(title: str) -> None:
    """Head the current figure with its title, wrapped to its width, and show it."""
    figure = plt.gcf()
    wrapped = _fill_evenly(title, int(11.3 * figure.get_figwidth()))
    figure.suptitle(wrapped, x=0.01, horizontalalignment="left", fontsize=11)
    plt.show()


def show_table(rows: Mapping[Any, Mapping[str, Any]]) -> None:
    """A table of recorded runs, from a mapping of each row's name to its cells."""
    if rows:
        display(pd.DataFrame(rows).T.fillna(""))
    else:
        show_no_run("table")


def show_no_run(missing: str = "figure") -> None:
    say(f"*This {missing} appears once its runs are recorded.*")


def draw_attention(ax: Axes, weights: ArrayLike, lengths: Mapping[str, int]) -> None:
    """A (tokens, tokens) mask or attention map, ruled into its named segments. Zeros are left white."""
    values = np.ma.masked_equal(np.asarray(weights, dtype=float), 0)
    colours = plt.get_cmap("crest").with_extremes(bad="white")
    ax.imshow(values, cmap=colours, vmin=0, vmax=1, interpolation="none")
    edges = np.cumsum([0, *lengths.values()]) - 0.5
    middles = (edges[:-1] + edges[1:]) / 2
    ax.set_xticks(middles, list(lengths), rotation=90)
    ax.set_yticks(middles, list(lengths))
    ax.grid(False)
    for edge in edges[1:-1]:
        ax.axhline(edge, color=GREY, linewidth=0.5)
        ax.axvline(edge, color=GREY, linewidth=0.5)


def draw_mask_key() -> None:
    """Under a figure of masks, say what its two colours mean."""
    may = Patch(color=plt.get_cmap("crest")(1.0), label="the row may read the column")
    may_not = Patch(facecolor="white", edgecolor=GREY, label="it may not")
    plt.gcf().legend(handles=[may, may_not], loc="outside lower center", ncols=2, frameon=False)


def draw_panels(
    panels: Mapping[str, Mapping[str, Estimate]],
    unit: str,
    title: str,
    dashed: Mapping[str, float] | float | None = None,
    ranked: bool = False,
    method: str = "",
) -> None:
    """Show groups of estimates under their headings, on one scale, each with its `dashed` line.

    With `ranked`, each group has its highest first. Where all rows are of one `method`, they take its colour.
    """
    panels = {heading: estimates for heading, estimates in panels.items() if estimates}
    if not panels:
        show_no_run()
        return
    headings = {heading: _fill_evenly(heading, 66) for heading in panels}
    lines = sum(len(panels[heading]) + text.count("\n") + 1.5 for heading, text in headings.items())
    figure, ax = plt.subplots(figsize=(WIDTH, 0.21 * lines + 1.1))
    from_left_edge = blended_transform_factory(figure.transFigure, ax.transData)
    row, names = 0.0, {}
    for heading, text in headings.items():
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        label = ax.text(0.01, row, text, transform=from_left_edge, va="top", **HEADING, bbox=backing)
        label.set_in_layout(False)
        row += text.count("\n") + 1.4
        line = dashed.get(heading) if isinstance(dashed, Mapping) else dashed
        if line is not None:
            ax.vlines(line, row - 0.5, row + len(panels[heading]) - 0.5, color="black", linestyle="--", lw=1)
        entries = list(panels[heading].items())
        if ranked:
            entries.sort(key=lambda entry: -entry[1].value)
        for name, estimate in entries:
            style = style_of(NAMES.get(method, name))
            ax.plot([estimate.low, estimate.high], [row, row], color=style["color"], linewidth=2)
            ax.plot(estimate.value, row, **style)
            names[row] = name
            row += 1
        row += 0.1
    ax.set_yticks(list(names), list(names.values()))
    ax.set_ylim(row, -0.2)
    ax.grid(False, axis="y")
    ax.tick_params(labeltop=lines > 25)  # on a phone, the foot of a tall figure is a screen away
    sns.despine(ax=ax, left=True)
    figure.supxlabel(_fill_evenly(unit, 70), fontsize=10, x=0.99, horizontalalignment="right")
    show(title)
