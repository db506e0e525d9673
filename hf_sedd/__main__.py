"""`python -m hf_sedd`, which is what `accelerate launch -m` needs."""

from hf_sedd.cli import app

app(prog_name="hf-sedd")
