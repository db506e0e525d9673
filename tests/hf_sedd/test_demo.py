import re

from hf_sedd import evaluate, load_demo
from hf_sedd.demo import DEMO_FOLDER


def test_a_bare_generate_writes_mostly_real_words(cli, shared):
    words = set(re.findall("[a-z]+", (shared / "data/tinyshakespeare.txt").read_text().lower()))
    written = re.findall("[a-z]+", cli("generate", "--samples", 8, "--seed", 0).stdout.lower())
    assert sum(word in words for word in written) > len(written) / 2 > 50


def test_it_is_small_and_its_bound_is_at_most_2_7(held_out_shakespeare):
    assert sum(path.stat().st_size for path in DEMO_FOLDER.iterdir()) < 4_000_000
    assert evaluate(load_demo(), held_out_shakespeare.read_text(), draws=2).bits_per_token <= 2.7
