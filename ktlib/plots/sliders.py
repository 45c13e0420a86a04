"""Figures to play with. Every curve is computed here; the page only picks one, so it works offline."""

import html
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ktlib.plots.colours import GREY, INK

WIDTH, LEFT, PANEL, PLOT = 520, 40, 135, 95  # pixels
REDRAW = (
    "const inputs = [...this.querySelectorAll('input')];"
    "inputs.forEach(input => input.nextElementSibling.value = (+input.value).toFixed(2));"
    "const frame = JSON.parse(this.dataset.frames)[inputs.map(input => (+input.value).toFixed(2))];"
    "this.querySelectorAll('polyline').forEach((line, k) => line.setAttribute('points', frame[k]));"
)


@dataclass(frozen=True, repr=False)
class Slider:
    markup: str

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return "<A figure with sliders>"


def slider(
    answers: Sequence[int],
    controls: Mapping[str, tuple[float, float, float]],
    curves: Mapping[str, tuple[str, int]],
    compute: Callable[..., np.ndarray],
) -> Slider:
    """`controls` gives each slider's least, greatest and first value; `curves` each panel's colour and top."""
    x = np.linspace(LEFT + 12, WIDTH - 24, len(answers) + 1)
    floors = [PANEL * k + 25 + PLOT for k in range(len(curves))]
    frames = {}
    for values in itertools.product(*(np.arange(low, high + 0.01, 0.05) for low, high, _ in controls.values())):
        lines = zip(compute(*np.round(values, 2)), floors, curves.values(), strict=True)
        frames[",".join(f"{value:.2f}" for value in values)] = [
            " ".join(f"{a:.0f},{floor - PLOT * b / top:.1f}" for a, b in zip(x, line, strict=True))
            for line, floor, (_, top) in lines
        ]
    first = frames[",".join(f"{start:.2f}" for *_, start in controls.values())]

    def text(left: float, top: float, words: object, anchor: str = "middle") -> str:
        return f'<text x="{left:.0f}" y="{top:.0f}" text-anchor="{anchor}">{words}</text>'

    drawing = []
    for (title, (colour, top)), floor, points in zip(curves.items(), floors, first, strict=True):
        drawing.append(text(LEFT, floor - PLOT - 9, title, "start"))
        for share in (0, 0.5, 1):
            drawing.append(
                f'<path d="M{LEFT} {floor - PLOT * share}H{WIDTH - 10}" stroke="{GREY}" stroke-opacity="0.4"/>'
            )
            drawing.append(text(LEFT - 6, floor - PLOT * share + 4, f"{top * share:g}", "end"))
        stroke = "currentColor" if colour == INK else colour  # the page's own ink, which is pale in dark mode
        drawing.append(f'<polyline points="{points}" fill="none" stroke="{stroke}" stroke-width="3"/>')
    drawing += [
        text(left, floors[-1] + 20, word)
        for left, word in zip(x, [*("right" if a else "wrong" for a in answers), "next"], strict=True)
    ]
    inputs = "".join(
        f'<label style="display:flex;gap:1em;align-items:center"><span style="width:3em">{name}</span>'
        f'<input type="range" min="{low}" max="{high}" step="0.05" value="{start}" '
        'autocomplete="off" style="flex:1;min-width:0">'
        f"<output>{start:.2f}</output></label>"
        for name, (low, high, start) in controls.items()
    )
    return Slider(
        f'<form class="kt-slider" style="max-width:{WIDTH}px" oninput="{REDRAW}" '
        f'data-frames="{html.escape(json.dumps(frames))}">'
        f'{inputs}<svg viewBox="0 0 {WIDTH} {floors[-1] + 32}" role="img" font-size="13" '
        'fill="currentColor" '
        f'aria-label="{"; ".join(curves)}, along one student\'s answers">{"".join(drawing)}</svg></form>'
    )
