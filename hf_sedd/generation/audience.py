"""Showing a canvas to a callback after each pass, and to a streamer after each block."""

from collections.abc import Callable

from torch import Tensor

from hf_sedd.generation.canvas import Canvas
from hf_sedd.generation.request import GenerationStep, Request
from hf_sedd.generation.window import Window


class Audience:
    """A streamer gets what precedes the first mask as the prompt, and then the tokens that are final."""

    def __init__(self, canvas: Canvas, request: Request) -> None:
        self.canvas, self.callback, self.streamer = canvas, request.callback, request.streamer
        self.takes_drafts = hasattr(self.streamer, "put_draft")
        self.sent = 0  # columns

    def begin(self) -> None:
        if self.streamer is None:
            return
        if len(self.canvas.ids) > 1:
            raise ValueError(f"A streamer follows one sequence, and there are {len(self.canvas.ids)}.")
        self.streamer.put(self._newly_final()[None])

    def watch(self, window: Window) -> Callable[[int, int], None]:
        """Gives a function to call after each pass, with the step and the number of steps."""
        if self.callback is None and not self.takes_drafts:
            return lambda step, steps: None
        # The whole canvas goes to the window's device now, so that showing it to a callback waits for nothing.
        canvas, device, inside = self.canvas, window.ids.device, window.origin >= 0
        ids, targets = canvas.ids.to(device), window.origin[inside].to(device)
        sources = inside.flatten().nonzero()[:, 0].to(device)

        def show(step: int, steps: int) -> None:
            whole = ids.flatten().index_put((targets,), window.ids.flatten()[sources]).view_as(ids)
            if self.callback is not None:
                self.callback(GenerationStep(step, steps, whole[:, : canvas.width]))
            if self.takes_drafts:
                end = min(canvas.width, int(window.origin[0, window.span.stop - 1]) + 1)
                self.streamer.put_draft(whole.cpu()[:, self.sent : end][:, canvas.real[0, self.sent : end]])

        return show

    def finish_block(self) -> None:
        if self.streamer is not None and len(tokens := self._newly_final()):
            self.streamer.put(tokens)

    def end(self) -> None:
        if self.streamer is not None:
            self.streamer.end()

    def _newly_final(self) -> Tensor:
        canvas = self.canvas
        columns = slice(self.sent, min(canvas.finished_columns, canvas.start + int(canvas.lengths[0])))
        self.sent = columns.stop
        return canvas.ids[0, columns][canvas.real[0, columns]]
