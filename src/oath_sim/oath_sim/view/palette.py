"""What each colour means, in every picture and page."""

from collections.abc import Sequence

from oath_sim.scene.bodies import ARM_COLOUR, HAND_COLOUR
from oath_sim.scene.index import object_body
from oath_sim.scene.obstacles.bodies import OBSTACLE_COLOUR

Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1
ColourKey = list[tuple[str, Colour, str]]  # the layer, colour and meaning of each thing drawn

_OBJECT_COLOURS = (  # by their numbers
    (0.95, 0.6, 0.15, 1.0),  # orange
    (0.15, 0.7, 0.7, 1.0),  # teal
    (0.6, 0.42, 0.82, 1.0),  # violet
    (0.93, 0.85, 0.25, 1.0),  # yellow
    (0.7, 0.27, 0.22, 1.0),  # brick
    (0.5, 0.6, 0.2, 1.0),  # olive
    (0.2, 0.27, 0.5, 1.0),  # navy
    (0.98, 0.72, 0.68, 1.0),  # salmon
)
COLOURS: dict[str, Colour] = {
    "arm": ARM_COLOUR,
    "hand": HAND_COLOUR,
    **{object_body(number): colour for number, colour in enumerate(_OBJECT_COLOURS)},
    "table": (0.93, 0.91, 0.87, 1.0),
    "obstacle": OBSTACLE_COLOUR,
    "reference": (0.25, 0.55, 0.95, 0.25),
    "human": (0.95, 0.25, 0.62, 1.0),
    "path": (0.15, 0.4, 0.9, 1.0),
    "replayed_path": (0.5, 0.3, 0.1, 1.0),
    "contacts": (0.1, 0.75, 0.35, 1.0),
    "contact_error": (0.9, 0.1, 0.1, 1.0),
}
SEE_THROUGH = 0.6  # the opacity of the robot's hand while the person's, which lies partly within it, is shown
VEIL = 0.35  # that of an obstacle and of the person's hand, so that they hide nothing
GOOD = "#17803d"  # green
BAD = "#c62828"  # red
CURVE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # for the parts of a hand
SPAN_COLOURS = {  # of a trajectory's segments. A trial's other phases take `OTHER_SPAN`.
    "approach": "#d5dbe4",
    "close": "#fbe7a6",
    "squeeze": "#f6c27a",
    "carry": "#a9d0f5",
    "hold": "#b5e3c4",
    "ease": "#e3cdf2",
    "open": "#f7cfe0",
    "withdraw": "#cfe5e2",
    "transit": "#e8e0d0",
}
OTHER_SPAN = "#e9ebef"


def colour_key(path_name: str, obstacles: bool, objects: Sequence[str]) -> ColourKey:
    """The path is the "recording" or the "reference", and `objects` are what to call those."""
    return [
        ("robot", COLOURS["hand"], "robot's hand"),
        *[("object", COLOURS[object_body(number)], name) for number, name in enumerate(objects)],
        *[("obstacles", (*COLOURS["obstacle"][:3], VEIL), "obstacle")] * obstacles,
        ("human", COLOURS["human"], "person's hand"),
        ("reference", COLOURS["reference"], "reference pose"),
        ("path", COLOURS["path"], f"path of the {path_name}"),
        ("path", COLOURS["replayed_path"], "path in the replay"),
        ("contacts", COLOURS["contacts"], "planned contact"),
        ("contacts", COLOURS["contact_error"], "gap to it"),
    ]


def as_bytes(colour: Colour) -> tuple[int, int, int]:
    return round(255 * colour[0]), round(255 * colour[1]), round(255 * colour[2])


def on_white(colour: Colour) -> str:
    """As "#rrggbb"."""
    return "#" + bytes(as_bytes(tuple(1 - colour[3] * (1 - part) for part in colour[:3]))).hex()
