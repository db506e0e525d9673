"""The `hub-audit` command."""

from hub_audit.commands.artifacts import diff, publish, sign, verify
from hub_audit.commands.checkpoints import convert, inspect, scan
from hub_audit.terminal import command_group

app = command_group("Audit, sign, compare and publish model artifacts, and look inside checkpoint files.")

for command in (verify, publish, sign, diff):
    app.command(rich_help_panel="Artifacts")(command)
for tool in (inspect, scan, convert):
    app.command(rich_help_panel="Checkpoints")(tool)
