"""`python -m system_one`, which is how `accelerate launch -m` starts the command."""

from system_one.cli import app

app(prog_name="system-one")
