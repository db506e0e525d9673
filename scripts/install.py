"""`uv pip install` into this Python's environment, from wherever its pip is configured to look.

uv reads none of pip's settings, so alone it would pass over a mirror, or a folder with a CPU build of torch.
This script runs before anything is installed, and so needs only pip.
"""

import ast
import os
import subprocess
import sys

UV = "uv==0.14.0"
PIP = (sys.executable, "-m", "pip")
# In rising order of precedence.
SECTIONS = ("global", "install", ":env:")
# pip's setting, uv's variable, and what separates that variable's values. Unlike arguments, variables do not show
# an index's password in the list of processes.
COUNTERPARTS = (
    ("index-url", "UV_INDEX_URL", " "),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("constraint", "UV_CONSTRAINT", " "),
    ("trusted-host", "UV_INSECURE_HOST", " "),
)


def uv_variables(pip_config: str) -> dict[str, str]:
    """What tells uv the same as `pip_config`, the output of `pip config list`."""
    settings = dict(line.split("=", 1) for line in pip_config.splitlines())
    variables = {}
    for section in SECTIONS:
        for setting, variable, separator in COUNTERPARTS:
            quoted = settings.get(f"{section}.{setting}")
            if quoted:
                variables[variable] = separator.join(ast.literal_eval(quoted).split())
        for setting, variable in (("cert", "SSL_CERT_FILE"), ("proxy", "ALL_PROXY")):
            if f"{section}.{setting}" in settings:
                variables[variable] = ast.literal_eval(settings[f"{section}.{setting}"])
    if "UV_EXTRA_INDEX_URL" in variables:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip's rule: the best version of any index
    return variables


def main(arguments: list[str]) -> int:
    subprocess.run([*PIP, "install", "--quiet", UV], check=True)
    pip_config = subprocess.run([*PIP, "config", "list"], check=True, stdout=subprocess.PIPE, text=True).stdout
    # pip compiles too. Without it, every start is slow wherever Python may not write bytecode.
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", *arguments]
    return subprocess.run(command, env=uv_variables(pip_config) | dict(os.environ)).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
