"""The `hf-sedd` command."""

from hf_sedd.commands.convert import convert
from hf_sedd.commands.evaluate import evaluate
from hf_sedd.commands.export import export
from hf_sedd.commands.generate import generate
from hf_sedd.commands.train import train
from hf_sedd.commands.wrap import wrap
from hub_audit.common.terminal import add_commands, command_group, declared_commands

app = command_group("Convert, wrap, sample, evaluate, train and export diffusion language models.")

add_commands(
    app,
    "hf-sedd",
    {
        convert: "louaaron/sedd-small sedd-small",
        wrap: "answerdotai/ModernBERT-base writer",
        generate: 'writer "Thank you for <mask:4>." --seed 0',
        evaluate: "writer text.txt",
        train: "text.txt tuned --from writer",
        export: "writer fast --quantize int8",
        **dict.fromkeys(declared_commands(), "writer"),
    },
)
