"""A picture with the boxes that were found in it."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

COLOURS = ("red", "blue", "green", "magenta", "darkorange", "teal")


def draw_boxes(picture: Any, answers: Mapping[str, Mapping[str, Any]]) -> Any:
    from PIL import ImageDraw

    picture = picture.copy()
    pen, (width, height) = ImageDraw.Draw(picture), picture.size
    line = max(1, round(max(picture.size) / 250))
    for (name, answer), colour in zip(answers.items(), cycle(COLOURS)):
        for box in filter(None, answer.get("boxes", [answer.get("box")])):
            left, top = box["left"] * width, box["top"] * height
            pen.rectangle((left, top, box["right"] * width, box["bottom"] * height), outline=colour, width=line)
            pen.text((left + 2 * line, top + line), name, colour, font_size=8 + 3 * line)
    return picture
