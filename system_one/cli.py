"""The `system-one` command."""

from hub_audit.commands.playground import playground
from hub_audit.terminal import command_group
from system_one.commands.ask import ask
from system_one.commands.batch import batch
from system_one.commands.calibrate import calibrate
from system_one.commands.compare import compare
from system_one.commands.evaluate import evaluate
from system_one.commands.serve import serve
from system_one.commands.train import train
from system_one.commands.wrap import wrap

app = command_group("Read typed, calibrated decisions off a language model, without decoding.")

for command in (wrap, ask, batch, calibrate, evaluate, compare, train, serve, playground):
    app.command()(command)
