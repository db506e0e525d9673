"""The `hf-sedd` command."""

from hf_sedd.commands.convert import convert
from hf_sedd.commands.evaluate import evaluate
from hf_sedd.commands.generate import generate
from hf_sedd.commands.train import train
from hf_sedd.commands.wrap import wrap
from hub_audit.commands.playground import playground
from hub_audit.terminal import command_group

app = command_group("Convert, wrap, sample, evaluate and train diffusion language models.")

for command in (convert, wrap, generate, evaluate, train, playground):
    app.command()(command)
