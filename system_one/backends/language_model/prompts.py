"""Laying a request out as prefix trees: the state, then each question, then each option's words."""

from collections.abc import Mapping, Sequence
from typing import Any

from system_one.backends.job import Job
from system_one.prompting.builder import PromptBuilder
from system_one.prompting.media import MediaProcessor
from system_one.prompting.template import ChatTemplate
from system_one.prompting.tokenizer import Tokenizer
from system_one.questions.base import Question, question_errors
from system_one.questions.rivals import settled
from system_one.readouts.routes import readout_for
from system_one.settings import Settings


class Prompts:
    def __init__(self, processor: Any, tokenizer: Tokenizer, settings: Settings, template: ChatTemplate) -> None:
        self.tokenizer, self.settings = tokenizer, settings
        self.media = MediaProcessor(processor, settings, template)

    def lay_out(self, job: Job, media: Any, set_size: int | None, shares_state: bool) -> None:
        items = self.media.load(media)
        job.has_media, without_speech = bool(items), self.media.process(items)
        if self.settings.spans == "quoted" and self.settings.quoting != 1:
            job.settle = settled
        for names in self._groups(job.questions, set_size, shares_state):
            with question_errors(names[0]):
                spoken = job.questions[names[0]].spoken
                processed = self.media.process(items, self.media.load_one(spoken)) if spoken else without_speech
                builder = PromptBuilder(job.state, processed, self.tokenizer, self.settings, job.inputs)
            for name in names:
                with question_errors(name):
                    readout = readout_for(job.questions[name], builder)
                job.start(name, readout)
                if self.settings.attention == "set":  # its positions run on from question to question
                    with question_errors(name):
                        self.tokenizer.require_room(len(builder.tree.tokens))

    def _groups(
        self, questions: Mapping[str, Question], set_size: int | None, shares_state: bool
    ) -> list[Sequence[str]]:
        """The questions that stand behind each reading of the state. A spoken one, with its own media, stands alone."""
        if self.settings.attention == "set":
            size = set_size or self.settings.set_size
        else:
            size = len(questions) if shares_state else 1
        written = [name for name, question in questions.items() if not question.spoken]
        spoken = [[name] for name, question in questions.items() if question.spoken]
        return [*(written[start : start + size] for start in range(0, len(written), size)), *spoken]
