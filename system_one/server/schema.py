"""The bodies of requests and replies. A question's own rules are the engine's, and are not repeated here."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from system_one.questions.registry import known_types

Content = str | dict[str, Any] | list[Any] | None

EXAMPLE = {
    "model": "jev-latest",
    "state": "I was charged twice. Please send the money back.",
    "questions": {
        "refund": {"type": "noul", "instructions": "Does the customer want a refund?"},
        "team": {"type": "choice", "instructions": "Which team?", "criteria": {"billing": None, "shipping": None}},
    },
}


class Question(BaseModel):
    """Further fields are those of its type: `multiple`, `optional`, `examples`, `unit`, `range`, `step` and `max`."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(json_schema_extra={"enum": list(known_types())})
    instructions: Content = None
    criteria: Content = None


class Asset(BaseModel):
    """A media file's bytes: in the multipart `part` of that name, or in `data_base64`."""

    type: Literal["image", "audio", "video"] | None = None
    part: str | None = None
    data_base64: str | None = None


class SystemOneRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})  # type: ignore[list-item]

    model: str | None = Field(None, description="Not read: one model answers to every name.")
    state: Content
    questions: dict[str, Question] | None = Field(
        None, min_length=1, description="By default, those that the model was calibrated on."
    )
    assets: dict[str, Asset] | None = Field(None, description="By the placeholder that stands for each in the text.")
    x_abstain_below: float | None = Field(None, gt=0, le=1)
    x_windows: bool | None = Field(None, description="Read a state past the context in overlapping windows.")
    x_locale: str | None = Field(
        None, max_length=100, description="How the state writes numbers and dates: de-DE, say."
    )
    x_calibrated: bool = Field(True, description="False answers as if the model had no calibration.")


class Usage(BaseModel):
    input_tokens: int
    output_tokens: int


class SystemOneResponse(BaseModel):
    model: str
    answers: dict[str, dict[str, Any]]
    usage: Usage
    x_warnings: list[str] | None = None


class ModelMetadata(BaseModel):
    name: str
    description: str
    release_date: str
    x_manifest_sha256: str | None = Field(description="The digest of the artifact that answers.")
    x_questions: dict[str, Any] | None = Field(None, description="Those that it was calibrated on.")


class ModelList(BaseModel):
    models: list[ModelMetadata]
