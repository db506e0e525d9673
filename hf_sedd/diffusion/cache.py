"""The keys and values of a whole canvas, of which any span can be written again."""

from typing import Any

from torch import Tensor
from torch.nn.functional import pad


class KeyValueCache:
    """A buffer for each layer's keys, and one for its values: (batch, heads, length, width), written in place."""

    def __init__(self) -> None:
        self._buffers: dict[tuple[int, str], Tensor] = {}
        self._span, self._length = slice(0, 0), 0

    def select(self, span: slice, length: int) -> None:
        """The next pass runs the columns `span` of a canvas of `length`."""
        self._span, self._length = span, length

    def update(self, keys: Tensor, values: Tensor, layer_idx: int, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        """Takes the span's, and gives the whole canvas's. transformers' attention layers call it so."""
        return self._write((layer_idx, "keys"), keys), self._write((layer_idx, "values"), values)

    def get_query_offset(self, *_: Any, **__: Any) -> int:
        """This and `get_mask_sizes` are what transformers asks before it finds that it needs no mask."""
        return self._span.start

    get_seq_length = get_query_offset

    def get_mask_sizes(self, *_: Any, **__: Any) -> tuple[int, int]:
        return self._length, 0

    def _write(self, name: tuple[int, str], part: Tensor) -> Tensor:
        buffer = self._buffers.get(name, part[:, :, :0])
        if buffer.shape[2] < self._length:
            buffer = self._buffers[name] = pad(buffer, (0, 0, 0, self._length - buffer.shape[2]))
        buffer[:, :, self._span] = part
        return buffer[:, :, : self._length]
