"""Media as the backbone takes them: placeholder tokens in the prompt, and the processor's tensors beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch

from system_one.prompting.media_kinds import MAX_ITEMS, kind_of
from system_one.prompting.template import ChatTemplate
from system_one.prompting.tokenizer import TOKENISING, Piece
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.prompting.media_files import Item, Loader


@dataclass(frozen=True)
class ProcessedMedia:
    """A template whose opening holds the media's tokens, and whose `spoken` holds those of a spoken question."""

    template: ChatTemplate
    items: Sequence["Item"] = ()
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    token_types: dict[str, dict[int, int]] = field(default_factory=dict)
    """Inputs with a value for each token, as that value by token id."""


class MediaProcessor:
    def __init__(self, processor: Any, settings: Settings, template: ChatTemplate) -> None:
        self.processor, self.settings = processor, settings
        self.nothing = ProcessedMedia(template)
        self.feature_extractor: Any = getattr(processor, "feature_extractor", None)
        self.sees = getattr(processor, "image_processor", None) is not None

    @cached_property
    def loader(self) -> "Loader":
        from system_one.prompting.media_files import Loader  # a text model's artifact does not carry it

        return Loader(self.sees, getattr(self.feature_extractor, "sampling_rate", None), self.settings.max_pixels)

    def load(self, media: Any) -> list["Item"]:
        given = [] if media is None else media if isinstance(media, list | tuple) else [media]
        if len(given) > MAX_ITEMS:
            raise ValueError(f"A request takes at most {MAX_ITEMS} media items, not {len(given)}.")
        items = []
        for index, each in enumerate(given):
            try:
                items.append(self.load_one(each))
            except ValueError as error:
                raise ValueError(f"Media item {index}: {error}.") from None
        return items

    def load_one(self, given: Any) -> "Item":
        kind_of(given, self.sees, self.feature_extractor is not None)
        item = self.loader.load(given)
        longest = getattr(
            self.feature_extractor, "n_samples", None
        )  # past it, the processor would cut the sound without a word
        if item.sound is not None and longest and len(item.sound) > longest:
            rate = self.feature_extractor.sampling_rate
            raise ValueError(f"it lasts {len(item.sound) / rate:.1f} s, and this backbone hears {longest / rate:g} s")
        return item

    def process(self, items: Sequence["Item"], spoken: "Item | None" = None) -> ProcessedMedia:
        if not items and spoken is None:
            return self.nothing
        if not self.processor.chat_template:
            raise ValueError("This backbone's processor has no chat template, so media have no place in its prompt.")
        kinds = [kind for item in items for kind in (["image"] * len(item.pictures) or ["audio"])]
        template = ChatTemplate.of(self.processor, self.settings, kinds, spoken is not None)
        head = template.opening[-1].text
        ids, tensors = self._process(head, items)
        opening, question = (*template.opening[:-1], self._as_piece(ids)), None
        if spoken and template.spoken:
            before = len(ids)
            ids, tensors = self._process(head + template.spoken.text, [*items, spoken])
            question = self._as_piece(ids[before:])
        typed = [name for name in tensors if name.endswith("token_type_ids")]
        types = {name: dict(zip(ids, tensors.pop(name)[0].tolist(), strict=True)) for name in typed}
        return ProcessedMedia(ChatTemplate(opening, template.closing, question), items, tensors, types)

    def _process(self, text: str, items: Sequence["Item"]) -> tuple[list[int], dict[str, torch.Tensor]]:
        inputs: dict[str, Any] = {}
        if pictures := [picture for item in items for picture in item.pictures]:
            inputs["images"] = pictures
        if sounds := [item.sound for item in items if item.sound is not None]:
            inputs |= {"audio": sounds, "sampling_rate": self.loader.sampling_rate}
        with TOKENISING:
            output = dict(self.processor(text=text, **inputs, add_special_tokens=False, return_tensors="pt"))
        output.pop("attention_mask", None)
        ids = output.pop("input_ids")[0].tolist()
        return ids, {name: value for name, value in output.items() if isinstance(value, torch.Tensor)}

    def _as_piece(self, ids: list[int]) -> Piece:
        return Piece(self.processor.tokenizer.decode(ids, clean_up_tokenization_spaces=False), control=True)
