"""The `hub-audit` command."""

from hub_audit.commands.artifacts import publish, sign, verify
from hub_audit.commands.checkpoints import convert, inspect, scan
from hub_audit.commands.pinning import lock, seal
from hub_audit.commands.review import bom, code, diff
from hub_audit.terminal import command_group

app = command_group("Seal, lock, audit, review and publish models, and look inside checkpoint files.")

for command in (seal, lock, verify, sign, publish):
    app.command(rich_help_panel="Artifacts")(command)
for report in (diff, code, bom):
    app.command(rich_help_panel="Review")(report)
for tool in (inspect, scan, convert):
    app.command(rich_help_panel="Checkpoints")(tool)
