import os
import subprocess

from scripts.install import PIP, uv_variables


def test_uv_is_sent_where_pip_looks(tmp_path):
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = https://a.invalid/simple\nfind-links = /passed/over\nextra-index-url =\n"
        "  https://b.invalid\n  https://c.invalid/?key=1\n[install]\nindex-url = https://d.invalid/simple\n"
    )
    settings = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    settings |= {"PIP_CONFIG_FILE": str(tmp_path / "pip.conf"), "PIP_FIND_LINKS": "/wheels /more"}
    listed = subprocess.run([*PIP, "config", "list"], env=settings, check=True, capture_output=True, text=True).stdout

    variables = uv_variables(listed)

    assert variables["UV_INDEX_URL"] == "https://d.invalid/simple"
    assert variables["UV_EXTRA_INDEX_URL"] == "https://b.invalid https://c.invalid/?key=1"
    assert variables["UV_FIND_LINKS"] == "/wheels,/more"
    assert uv_variables("") == {}
