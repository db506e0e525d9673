import pytest
import torch

from system_one.wrapping.loading import load_backbone, load_model
from tests.system_one.test_batch import ROWS, interrupt, on_third_chunk, records  # noqa: F401
from tests.system_one.tiny import tiny_backbone, tiny_model, tiny_tokenizer


@pytest.fixture
def processor(monkeypatch):
    return lambda has_bfloat16: monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)


@pytest.mark.parametrize(
    ("stored", "on_a_processor_with_bfloat16"),
    [(torch.bfloat16, torch.bfloat16), (torch.float16, torch.float32), (torch.float32, torch.float32)],
)
def test_a_cpu_keeps_bfloat16_only_if_it_has_instructions_for_it(
    processor, tmp_path, stored, on_a_processor_with_bfloat16
):
    tiny_model().to(stored).save_pretrained(tmp_path / "artifact")
    for part in (tiny_backbone().to(stored), tiny_tokenizer()):
        part.save_pretrained(tmp_path / "backbone")
    for load, folder in ((load_model, str(tmp_path / "artifact")), (load_backbone, str(tmp_path / "backbone"))):
        processor(has_bfloat16=False)
        assert load(folder, "cpu").dtype == torch.float32
        processor(has_bfloat16=True)
        assert load(folder, "cpu").dtype == on_a_processor_with_bfloat16
        assert load(folder, "cpu", "float32").dtype == torch.float32


def test_a_batch_goes_on_in_the_dtype_that_it_began_in(cli, processor, jsonl, questions_file, tmp_path, on_third_chunk):  # noqa: F811
    tiny_model().bfloat16().save_pretrained(tmp_path / "artifact")

    def batch(out, *options):
        return cli(
            "batch", tmp_path / "artifact", rows, tmp_path / out, "-q", questions_file, "--chunk-rows", 2, *options
        )

    rows = jsonl(ROWS)
    processor(has_bfloat16=False)
    batch("whole.jsonl")
    on_third_chunk(interrupt)
    assert batch("cut.jsonl").exit_code != 0

    processor(has_bfloat16=True)
    assert "other weights" in " ".join(batch("cut.jsonl", "--dtype", "bfloat16").stderr.split())
    assert batch("cut.jsonl").exit_code == 0
    assert records(tmp_path / "cut.jsonl") == records(tmp_path / "whole.jsonl")
