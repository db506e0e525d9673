"""The `system-one` command."""

from hub_audit.common.terminal import add_commands, command_group, declared_commands
from system_one.commands.ask import ask
from system_one.commands.batch import batch
from system_one.commands.calibrate import calibrate
from system_one.commands.compare import compare
from system_one.commands.distill import distill
from system_one.commands.evaluate import evaluate
from system_one.commands.export import export
from system_one.commands.serve import serve
from system_one.commands.train import train
from system_one.commands.wrap import wrap

app = command_group("Read typed, calibrated decisions off a language model, without decoding.")

add_commands(
    app,
    "system-one",
    {
        wrap: "google/flan-t5-large support",
        ask: 'support "Send my money back!" --noul "Does the customer want a refund?"',
        batch: "support tickets.csv answers.xlsx -q questions.yaml",
        calibrate: "support labelled.csv calibrated -q questions.yaml --max-error 0.05",
        evaluate: "support labelled.csv -q questions.yaml",
        compare: "labelled.csv support calibrated -q questions.yaml",
        train: "support labelled.csv trained -q questions.yaml",
        distill: "support tickets.csv small -q questions.yaml --student sentence-transformers/all-MiniLM-L6-v2",
        export: "support fast --quantize int8",
        serve: "support --port 8000",
        **dict.fromkeys(declared_commands(), "support"),
    },
)
