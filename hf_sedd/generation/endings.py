"""Ending rows at an end token, or where a stopping criterion says."""

import torch
from transformers import StoppingCriteriaList

from hf_sedd.generation.canvas import Canvas
from hf_sedd.generation.request import Request


class Endings:
    def __init__(self, canvas: Canvas, request: Request) -> None:
        self.canvas, self.stop_tokens = canvas, request.settings.stop_tokens
        self.criteria = StoppingCriteriaList(request.stopping_criteria)
        self.judged = 0  # how many new tokens the criteria have seen

    def update(self) -> None:
        """After a block: shortens the rows that have ended, and gives up their later masks."""
        canvas = self.canvas
        if self.stop_tokens:
            stops = torch.isin(canvas.ids[:, canvas.start :], torch.tensor(self.stop_tokens))
            canvas.lengths = canvas.lengths.minimum((stops.cumsum(-1) == 0).sum(-1) + 1)
        if self.criteria:
            self._ask_criteria()
        finished = ~(canvas.pending & ~canvas.ended).any(-1, keepdim=True)
        # Rows that share a generator shift each other's draws, so without blocks they end together.
        if canvas.planner.in_blocks or finished.all():
            if self.stop_tokens:
                canvas.ids[canvas.pending & finished] = self.stop_tokens[0]
            canvas.pending &= ~finished

    def _ask_criteria(self) -> None:
        """They see the finished tokens one at a time, as if a causal model had written them."""
        canvas = self.canvas
        ids, finished = canvas.ids.clamp(min=0), canvas.finished_columns - canvas.start
        while self.judged < min(finished, int(canvas.lengths.max())):
            self.judged += 1
            done = self.criteria(ids[:, : canvas.start + self.judged], None)
            canvas.lengths = torch.where(done, canvas.lengths.clamp(max=self.judged), canvas.lengths)
