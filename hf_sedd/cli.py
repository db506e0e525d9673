"""The `hf-sedd` command."""

from hf_sedd.commands.train import train
from hub_audit.terminal import command_group

app = command_group("Convert, sample, evaluate and train SEDD diffusion language models.")

for command in (train, train):
    app.command()(command)
