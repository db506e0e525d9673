"""System One: typed, calibrated decisions read off a language model without decoding."""

from typing import TYPE_CHECKING

from hub_audit.exports import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow a lazy export
    from system_one.api.classifier import SystemOneClassifier as SystemOneClassifier
    from system_one.api.extracting import Evidence as Evidence
    from system_one.api.extracting import Extraction as Extraction
    from system_one.api.extracting import ExtractionError as ExtractionError
    from system_one.api.extracting import extract as extract
    from system_one.api.labelled import Calibrated as Calibrated
    from system_one.api.labelled import calibrate as calibrate
    from system_one.api.labelled import evaluate as evaluate
    from system_one.api.labelling import LabelQueue as LabelQueue
    from system_one.api.predicting import predict as predict
    from system_one.api.tables import read_table as read_table
    from system_one.api.tables import sheet_names as sheet_names
    from system_one.api.tables import write_table as write_table
    from system_one.api.teaching import Trained as Trained
    from system_one.api.teaching import train as train
    from system_one.calibration import Calibration as Calibration
    from system_one.configuration_system_one import SystemOneConfig as SystemOneConfig
    from system_one.engine import SystemOne as SystemOne
    from system_one.files.opening import RowOptions as RowOptions
    from system_one.fitting.mistakes import Evaluation as Evaluation
    from system_one.intake.forms import as_questions as as_questions
    from system_one.lines import answer_lines as answer_lines
    from system_one.loading import load as load
    from system_one.modeling_system_one import SystemOneModel as SystemOneModel
    from system_one.questions.base import Question as Question
    from system_one.questions.base import QuestionError as QuestionError
    from system_one.questions.base import Reading as Reading
    from system_one.questions.kinds import register_question as register_question
    from system_one.readouts.names import rank_replies as rank_replies
    from system_one.replies import Answer as Answer
    from system_one.replies import Reply as Reply
    from system_one.settings import Settings as Settings
    from system_one.slot_reader import SlotReader as SlotReader
    from system_one.wrap_options import WrapOptions as WrapOptions
    from system_one.wrapping import wrap as wrap

_HOMES = {
    "SystemOneConfig": "system_one.configuration_system_one",
    "SystemOneModel": "system_one.modeling_system_one",
    "SystemOne": "system_one.engine",
    "SlotReader": "system_one.slot_reader",
    "Settings": "system_one.settings",
    "Calibration": "system_one.calibration",
    "QuestionError": "system_one.questions.base",
    "as_questions": "system_one.intake.forms",
    "predict": "system_one.api.predicting",
    "extract": "system_one.api.extracting",
    "ExtractionError": "system_one.api.extracting",
    "calibrate": "system_one.api.labelled",
    "evaluate": "system_one.api.labelled",
    "train": "system_one.api.teaching",
    "SystemOneClassifier": "system_one.api.classifier",
    "wrap": "system_one.wrapping",
    "load": "system_one.loading",
    "read_table": "system_one.api.tables",
    "sheet_names": "system_one.api.tables",
    "write_table": "system_one.api.tables",
    "LabelQueue": "system_one.api.labelling",
    "answer_lines": "system_one.lines",
    "Reply": "system_one.replies",
    "Answer": "system_one.replies",
    "Question": "system_one.questions.base",
    "Reading": "system_one.questions.base",
    "register_question": "system_one.questions.kinds",
    "rank_replies": "system_one.readouts.names",
    "RowOptions": "system_one.files.opening",
    "WrapOptions": "system_one.wrap_options",
    "Calibrated": "system_one.api.labelled",
    "Evaluation": "system_one.fitting.mistakes",
    "Trained": "system_one.api.teaching",
    "Extraction": "system_one.api.extracting",
    "Evidence": "system_one.api.extracting",
}

if not TYPE_CHECKING:  # or a misspelt name would pass for one
    __all__ = [name for name in _HOMES if name != "SystemOneClassifier"]  # it needs an extra
    __getattr__ = lazy_exports(__name__, _HOMES)
