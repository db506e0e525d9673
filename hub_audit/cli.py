"""The `hub-audit` command."""

from hub_audit.commands.artifacts import publish, sign, verify
from hub_audit.commands.checkpoints import convert, inspect, scan
from hub_audit.commands.pinning import lock, seal
from hub_audit.commands.refresh import refresh
from hub_audit.commands.review import bom, code, diff
from hub_audit.common.terminal import add_commands, command_group

app = command_group("Seal, lock, audit, review and publish models, and look inside checkpoint files.")

add_commands(
    app,
    "hub-audit",
    {
        seal: "my-classifier",
        lock: "openai-community/gpt2",
        verify: "your-name/support --revision v1",
        sign: "support --private-key key.pem",
        publish: "support your-name/support --tag v1",
        refresh: "your-name/support support",
    },
    "Artifacts",
)
add_commands(
    app,
    "hub-audit",
    {
        diff: "support your-name/support@v1",
        code: "your-name/support",
        bom: "your-name/support",
    },
    "Review",
)
add_commands(
    app,
    "hub-audit",
    {
        inspect: "model.pth",
        scan: "./models",
        convert: "model.pth weights --group ema",
    },
    "Checkpoints",
)
