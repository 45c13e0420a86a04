"""A colour-blind-safe palette (Okabe and Ito's, with Tol's wine and indigo). A model keeps its colour."""

BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
WINE, INDIGO, GREY, INK = "#882255", "#332288", "#8C8C8C", "#222222"

MODELS = {
    "AFM": GREY,
    "PFA": ORANGE,
    "S-only": PINK,
    "R-only": SKY,
    "R-AFM": INDIGO,
    "R-PFA": BLUE,
    "Best-LR": PINK,
    "ItemRPFA": INDIGO,
    "BKT": GREEN,
    "Dirichlet": GREEN,
    "Unbounded": INK,
    "Bounded": SKY,
    "Contextual": RED,
    "Contextual-Trunc": WINE,
    "Direct": GREEN,
}


def colour_of(model: str) -> str:
    """A variant, such as "BKT, forgetting" or "classic PFA", has its family's colour."""
    return MODELS.get(model.removeprefix("classic ").split(",")[0].split("(")[0], GREY)
