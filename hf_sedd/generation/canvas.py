"""A batch as it is being written: prompts, then masks for their new tokens. It stays on the CPU."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.generation.blocks import BlockPlanner, MaskBlock
from hf_sedd.generation.window import Bans, Window


class Canvas:
    """Every row's new tokens begin at the column `start`. Padding, where `real` is false, is never read or changed."""

    def __init__(
        self, ids: Tensor, real: Tensor, new_tokens: Sequence[int], planner: BlockPlanner, bans: Bans | None = None
    ) -> None:
        def copies(tensor: Tensor) -> Tensor:
            return tensor.cpu().repeat_interleave(planner.settings.num_return_sequences, 0)

        self.planner, self.start, mask = planner, ids.shape[1], planner.config.mask_token_id
        self.width = self.start + max(new_tokens)  # the network may need more masks than were asked for
        ids, real = copies(ids).long(), copies(real)
        self.lengths = copies(torch.tensor(new_tokens))  # each row's new tokens, up to where it has ended
        self.prompt_lengths = real.sum(-1).tolist()
        masks = torch.tensor([*map(planner.masks_after, self.prompt_lengths, self.lengths.tolist())])
        added = torch.arange(int(masks.max())) < masks[:, None]
        self.ids, self.real = torch.cat([ids, torch.where(added, mask, -1)], -1), torch.cat([real, added], -1)
        self.pending = self.real & (self.ids == mask)
        self.prompt = self.real & ~self.pending
        self.bans = bans
        if bans:
            self.bans = replace(bans, rules=copies(pad(bans.rules, (0, self.ids.shape[1] - bans.rules.shape[1]))))

    def blocks(self) -> list[list[MaskBlock]]:
        """Those of each row, in order."""
        return [list(each) for each in map(self.planner.blocks, self.real, self.pending, self.prompt_lengths)]

    def window(self, blocks: dict[int, MaskBlock], padding_side: str, device: torch.device) -> Window:
        """The views of a block from each of some rows."""
        views = [block.view for block in blocks.values()]
        columns = pad_sequence(views, batch_first=True, padding_value=-1, padding_side=padding_side)
        rows, inside = torch.tensor([*blocks])[:, None], columns >= 0
        last = torch.tensor([int(block.gaps[-1]) for block in blocks.values()])[:, None]
        free = self.pending[rows, columns] & inside & (columns <= last)
        spanned = free.any(0).nonzero()[:, 0]
        return Window(
            ids=self.ids[rows, columns].to(device),
            free=free.to(device),
            prompt=(self.prompt[rows, columns] & inside).to(device),
            origin=torch.where(inside, rows * self.ids.shape[1] + columns, -1),
            sizes=free.sum(-1).tolist(),
            span=slice(int(spanned[0]), int(spanned[-1]) + 1),
            attention_mask=None if inside.all() else inside.to(device),
            bans=self.bans and replace(self.bans, rules=self.bans.rules[rows, columns].to(device)),
        )

    def take(self, window: Window, blocks: dict[int, MaskBlock]) -> None:
        inside = window.origin >= 0
        self.ids.view(-1)[window.origin[inside]] = window.ids.cpu()[inside]
        for row, block in blocks.items():
            self.pending[row, block.gaps] = False

    @property
    def ended(self) -> Tensor:
        """The places after each row's end."""
        return torch.arange(self.ids.shape[1]) >= self.start + self.lengths[:, None]

    @property
    def finished_columns(self) -> int:
        """How many leading columns will not change any more."""
        return int(((self.pending & ~self.ended).any(0).cumsum(0) == 0).sum())
