"""A stock vision-language model on drawn pictures and a clip, loaded through AutoModel, whole and offloaded.

python -m benchmarks.media
"""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import typer
from PIL import Image, ImageDraw
from transformers import AutoModel

from system_one import wrap

COLOURS, SHAPES = ("red", "green", "blue"), ("circle", "square", "triangle")
QUESTIONS = {
    "colour": {"type": "choice", "instructions": "What colour is the shape?", "criteria": dict.fromkeys(COLOURS)},
    "shape": {"type": "choice", "instructions": "What shape is it?", "criteria": dict.fromkeys(SHAPES)},
}


def drawn(colour: str, shape: str, x: int = 128) -> Image.Image:
    picture = Image.new("RGB", (256, 256), "white")
    pen = ImageDraw.Draw(picture)
    if shape == "circle":
        pen.circle((x, 128), 70, colour)
    else:
        pen.regular_polygon((x, 128, 80), 4 if shape == "square" else 3, fill=colour)
    return picture


def write_clip(path: Path, colour: str, shape: str) -> None:
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", 2, width=256, height=256)
        for frame in (*(av.VideoFrame.from_image(drawn(colour, shape, x)) for x in (90, 128, 166)), None):
            file.mux(stream.encode(frame))


def main(backbone: str = "HuggingFaceTB/SmolVLM-256M-Instruct") -> None:
    with TemporaryDirectory() as scratch:
        artifact, clip = Path(scratch, "artifact"), Path(scratch, "clip.mp4")
        wrap(backbone, artifact)
        write_clip(clip, "blue", "circle")
        cases: list[tuple[Any, tuple[str, str]]] = [(drawn(*truth), truth) for truth in product(COLOURS, SHAPES)]
        cases.append(({"type": "video", "path": clip}, ("blue", "circle")))
        offloaded = {"device_map": "auto", "max_memory": {"cpu": "200MB"}, "offload_folder": Path(scratch, "offload")}
        for name, options in {"whole": {}, "offloaded": offloaded}.items():
            model = AutoModel.from_pretrained(artifact, trust_remote_code=True, dtype="float32", **options)
            right = []
            for item, truth in cases:
                answers = model.system_one(None, QUESTIONS, [item])["answers"]
                right.append([answers[asked]["choice"] == true for asked, true in zip(QUESTIONS, truth, strict=True)])
            colours, shapes = map(sum, zip(*right[:-1], strict=True))
            on_disk = list(getattr(model, "hf_device_map", {}).values()).count("disk")
            print(
                f"{name} ({on_disk} modules on disk): {colours} colours and {shapes} shapes of 9; the clip: {right[-1]}"
            )


if __name__ == "__main__":
    typer.run(main)
