"""Media items, decoded and made plain: upright RGB pictures and mono sound. A video becomes a few of its frames."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from system_one.prompting.media_kinds import FIELDS, kind_of

MAX_FILE_BYTES = 256 << 20
MAX_SOURCE_PIXELS = 64_000_000
MAX_SECONDS = 600
VIDEO_FRAMES = 8

# Only formats that hold their own data: a playlist would have the decoder open the files and URLs that it names.
PICTURE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
CONTAINERS = "wav,flac,mp3,ogg,aac,mov,matroska,avi,gif"
NEEDS_EXTRA = "Reading media needs Pillow and PyAV: pip install 'hf-sedd[media]'"


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    pictures: Sequence[Any] = ()
    sound: np.ndarray | None = None


@dataclass(frozen=True)
class Loader:
    """`sampling_rate` is what the backbone hears at, or None if it is deaf."""

    sees: bool
    sampling_rate: int | None
    max_pixels: int

    def load(self, given: Any) -> Item:
        kind = kind_of(given, self.sees, bool(self.sampling_rate))
        if not isinstance(given, Mapping):
            given = {"type": "image", "image": given}
        if not (
            given.keys() - {"type"} in ({"path"}, {"bytes"})
            or (kind in given and given.keys() <= {"type", *FIELDS[kind]})
        ):
            raise ValueError(f"it takes 'path', or 'bytes', or {' and '.join(map(repr, FIELDS[kind]))}")
        with _decoding(given):
            if kind == "audio":
                samples, rate = (
                    (given["audio"], given.get("sampling_rate")) if kind in given else _read_sound(_file(given))
                )
                return Item(kind, sound=_resampled(_mono(samples), rate, self.sampling_rate or 0))
            if kind == "image":
                frames = [given["image"] if kind in given else _read_picture(_file(given))]
            else:
                frames = _spread(given["video"]) if kind in given else _read_frames(_file(given))
            return Item(kind, [_plain(frame, self.max_pixels) for frame in frames])


@contextmanager
def _decoding(given: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(NEEDS_EXTRA) from error
    except Exception as error:  # the decoders raise a dozen unrelated types for a broken file
        cause = getattr(error, "strerror", None) or str(error).partition(" <_io")[0]
        raise ValueError(f"{given.get('path', 'it')} cannot be read as {given['type']}: {cause}") from None


def _file(given: Mapping[str, Any]) -> BytesIO:
    path = Path(os.fspath(given["path"])).expanduser() if "path" in given else None
    if path and not path.is_file():
        raise ValueError("there is no such file")
    _require_at_most(path.stat().st_size if path else len(given["bytes"]), MAX_FILE_BYTES, "bytes")
    return BytesIO(path.read_bytes() if path else given["bytes"])


def _require_at_most(count: float, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"it has {math.ceil(count):,} {unit}, and the limit is {limit:,}")


def _read_picture(file: BytesIO) -> Any:
    return import_module("PIL.Image").open(file, formats=PICTURE_FORMATS)


def _plain(picture: Any, max_pixels: int) -> Any:
    image = import_module("PIL.Image")
    if not isinstance(picture, image.Image):
        if not hasattr(picture, "shape"):
            raise ValueError(f"a picture is a PIL image or an array, not {type(picture).__name__}")
        picture = image.fromarray(np.asarray(picture))
    _require_at_most(picture.width * picture.height, MAX_SOURCE_PIXELS, "pixels")
    picture = import_module("PIL.ImageOps").exif_transpose(picture)
    if picture.mode.startswith("I;16"):  # converting would clip it to white
        picture = image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = image.alpha_composite(image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    picture = picture.convert("RGB")
    scale = math.sqrt(max_pixels / (picture.width * picture.height))
    return picture if scale >= 1 else picture.resize([max(1, int(side * scale)) for side in picture.size])


def _decoded(file: BytesIO, kind: str) -> Iterator[Any]:
    file.seek(0)
    with import_module("av").open(file, container_options={"format_whitelist": CONTAINERS}) as container:
        _require_at_most((container.duration or 0) / 1e6, MAX_SECONDS, "seconds")
        if not (streams := getattr(container.streams, kind)):
            raise ValueError(f"it has no {kind} track")
        if kind == "video":
            _require_at_most(streams[0].width * streams[0].height, MAX_SOURCE_PIXELS, "pixels")
        for frame in container.decode(streams[0]):
            _require_at_most(frame.time or 0, MAX_SECONDS, "seconds")  # the header may not have said
            yield frame


def _read_frames(file: BytesIO) -> list[Any]:
    """Counted first, so that only the chosen frames are ever in memory."""
    chosen = _spread(range(sum(1 for _ in _decoded(file, "video"))))
    frames = (frame for index, frame in enumerate(_decoded(file, "video")) if index in chosen)
    return [frame.to_image().rotate(frame.rotation, expand=True) for frame in frames]


def _spread(frames: Sequence[Any]) -> list[Any]:
    if not len(frames):
        raise ValueError("it has no frames")
    return [
        frames[index] for index in np.linspace(0, len(frames) - 1, min(len(frames), VIDEO_FRAMES)).round().astype(int)
    ]


def _read_sound(file: BytesIO) -> tuple[np.ndarray, int]:
    planar = import_module("av").AudioResampler("fltp")
    frames = [part for frame in _decoded(file, "audio") for part in planar.resample(frame)]
    if not frames:
        raise ValueError("it has no samples")
    return np.concatenate([frame.to_ndarray().mean(0) for frame in frames]), frames[0].sample_rate


def _mono(samples: Any) -> np.ndarray:
    array = np.asarray(samples)
    if array.dtype in (np.int16, np.int32):
        array = array / -np.iinfo(array.dtype).min
    array = array.astype(np.float32)
    if array.ndim not in (1, 2) or not array.size or not np.isfinite(array).all():
        raise ValueError("its samples must be finite numbers, in one dimension or in two")
    return array.mean(int(np.argmin(array.shape))) if array.ndim == 2 else array


def _resampled(samples: np.ndarray, rate: Any, wanted: int) -> np.ndarray:
    """Cutting or padding the spectrum filters and resamples at once."""
    if not isinstance(rate, int | np.integer) or rate < 1:
        raise ValueError(f"'sampling_rate' must be a whole number of hertz, not {rate!r}")
    _require_at_most(len(samples) / int(rate), MAX_SECONDS, "seconds")
    if rate == wanted:
        return samples
    length = max(1, round(len(samples) * wanted / rate))
    return np.fft.irfft(np.fft.rfft(samples, norm="forward"), length, norm="forward").astype(np.float32)
