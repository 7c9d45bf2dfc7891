"""The colours of layers and figures. Vermilion and sky blue stay apart in every common kind of colour blindness."""

COLOURS = {
    "vessel": "#d9d9d9",
    "artery": "#ff4b2b",
    "vein": "#2b9bff",
    "unclassified": "#d9d9d9",
    "disc": "#f0e442",
    "zone": "#ffffff",
    "fovea": "#00e0b0",
}
ORDER_COLOURS = ("#ffffff", "#f0e442", "#e69f00", "#00c896", "#56b4e9", "#cc79a7")  # the last is for all above it
NO_VALUE_COLOUR = "#8c8c8c"


def rgb_of(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))
