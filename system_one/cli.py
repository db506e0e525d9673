"""The `system-one` command."""

from hub_audit.terminal import command_group
from system_one.commands.ask import ask
from system_one.commands.wrap import wrap

app = command_group("Read typed, calibrated decisions off a language model, without decoding.")

app.command()(wrap)
app.command()(ask)
