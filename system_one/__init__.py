"""System One: typed, calibrated decisions read off a language model without decoding."""

from typing import TYPE_CHECKING

from hub_audit.common.exports import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow a lazy export
    from system_one.api.classifier import SystemOneClassifier as SystemOneClassifier
    from system_one.api.distill import Distilled as Distilled
    from system_one.api.distill import distill as distill
    from system_one.api.export import Exported as Exported
    from system_one.api.export import export as export
    from system_one.api.extract import Evidence as Evidence
    from system_one.api.extract import Extraction as Extraction
    from system_one.api.extract import ExtractionError as ExtractionError
    from system_one.api.extract import extract as extract
    from system_one.api.label_queue import LabelQueue as LabelQueue
    from system_one.api.labelled import Calibrated as Calibrated
    from system_one.api.labelled import calibrate as calibrate
    from system_one.api.labelled import evaluate as evaluate
    from system_one.api.predict import predict as predict
    from system_one.api.tables import read_table as read_table
    from system_one.api.tables import sheet_names as sheet_names
    from system_one.api.tables import table_separator as table_separator
    from system_one.api.tables import write_table as write_table
    from system_one.api.train import Trained as Trained
    from system_one.api.train import train as train
    from system_one.backends.language_model.reader import SlotReader as SlotReader
    from system_one.batch.predictor import Predictor as Predictor
    from system_one.calibration import Calibration as Calibration
    from system_one.configuration_system_one import SystemOneConfig as SystemOneConfig
    from system_one.data.opening import RowOptions as RowOptions
    from system_one.engine import SystemOne as SystemOne
    from system_one.evaluation.mistakes import Evaluation as Evaluation
    from system_one.modeling_system_one import SystemOneModel as SystemOneModel
    from system_one.questions.base import Question as Question
    from system_one.questions.base import QuestionError as QuestionError
    from system_one.questions.base import Reading as Reading
    from system_one.questions.forms.any_form import as_questions as as_questions
    from system_one.questions.forms.typed_options import split_options as split_options
    from system_one.questions.lines import answer_lines as answer_lines
    from system_one.questions.registry import register_question as register_question
    from system_one.questions.replies import Answer as Answer
    from system_one.questions.replies import Reply as Reply
    from system_one.readouts.names import rank_replies as rank_replies
    from system_one.runtime.pauses import at_pauses as at_pauses
    from system_one.settings import Settings as Settings
    from system_one.wrapping.loading import load as load
    from system_one.wrapping.options import WrapOptions as WrapOptions
    from system_one.wrapping.wrap import wrap as wrap

_HOMES = {
    "SystemOneConfig": "system_one.configuration_system_one",
    "SystemOneModel": "system_one.modeling_system_one",
    "SystemOne": "system_one.engine",
    "SlotReader": "system_one.backends.language_model.reader",
    "Settings": "system_one.settings",
    "Calibration": "system_one.calibration",
    "QuestionError": "system_one.questions.base",
    "as_questions": "system_one.questions.forms.any_form",
    "split_options": "system_one.questions.forms.typed_options",
    "predict": "system_one.api.predict",
    "Predictor": "system_one.batch.predictor",
    "extract": "system_one.api.extract",
    "ExtractionError": "system_one.api.extract",
    "calibrate": "system_one.api.labelled",
    "evaluate": "system_one.api.labelled",
    "train": "system_one.api.train",
    "distill": "system_one.api.distill",
    "Distilled": "system_one.api.distill",
    "export": "system_one.api.export",
    "Exported": "system_one.api.export",
    "SystemOneClassifier": "system_one.api.classifier",
    "wrap": "system_one.wrapping.wrap",
    "load": "system_one.wrapping.loading",
    "read_table": "system_one.api.tables",
    "sheet_names": "system_one.api.tables",
    "table_separator": "system_one.api.tables",
    "write_table": "system_one.api.tables",
    "LabelQueue": "system_one.api.label_queue",
    "at_pauses": "system_one.runtime.pauses",
    "answer_lines": "system_one.questions.lines",
    "Reply": "system_one.questions.replies",
    "Answer": "system_one.questions.replies",
    "Question": "system_one.questions.base",
    "Reading": "system_one.questions.base",
    "register_question": "system_one.questions.registry",
    "rank_replies": "system_one.readouts.names",
    "RowOptions": "system_one.data.opening",
    "WrapOptions": "system_one.wrapping.options",
    "Calibrated": "system_one.api.labelled",
    "Evaluation": "system_one.evaluation.mistakes",
    "Trained": "system_one.api.train",
    "Extraction": "system_one.api.extract",
    "Evidence": "system_one.api.extract",
}

if not TYPE_CHECKING:  # or a misspelt name would pass for one
    __all__ = [name for name in _HOMES if name not in ("SystemOneClassifier", "Predictor")]  # they need extras
    __getattr__ = lazy_exports(__name__, _HOMES)
