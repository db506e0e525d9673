import json
import wave

import av
import numpy as np
import pytest
import torch
from PIL import Image

from hub_audit.modeling.output import save_artifact
from system_one.prompting.media_files import Loader
from tests.compare import assert_same
from tests.system_one.multimodal import RATE, gemma_model, hearing_model, noise_picture, seeing_model, tone
from tests.system_one.tiny import QUESTIONS, STATE

LOADER = Loader(sees=True, sampling_rate=RATE, max_pixels=10_000)
BOX = {"type": "box", "instructions": "Where?"}


def from_file(kind, path):
    return LOADER.load({"type": kind, "path": path})


@torch.no_grad()
def stock_yes(model, content, **media):
    """The raw probability of yes, by the processor and a plain forward pass."""
    chat = model.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    logits = model.backbone(**model.processor(text=chat + "Answer:", return_tensors="pt", **media)).logits[0, -1]
    return float(logits[model.tokenizer.convert_tokens_to_ids(["ĠNo", "ĠYes"])].softmax(0)[1])


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize("build", [seeing_model, gemma_model])
def test_pictures_are_read_as_the_processor_and_a_plain_pass_read_them(build):
    model, pictures = build(), [noise_picture(0), noise_picture(1)]
    prompt = text(f"Text: {STATE}\n\nQuestion: Does she want a refund?\nAnswer yes or no.")
    readings = model.engine.run([(STATE, QUESTIONS, pictures), (STATE, QUESTIONS, pictures[::-1]), (STATE, QUESTIONS)])

    found = [reading.probabilities["refund"][0][1] for reading in readings]

    content = [{"type": "image"}, {"type": "image"}, prompt]
    expected = [stock_yes(model, content, images=order) for order in (pictures, pictures[::-1])]
    assert found == pytest.approx([*expected, stock_yes(model, [prompt])], abs=1e-5)
    assert abs(found[0] - found[1]) > 1e-4


def test_a_picture_is_encoded_once_for_all_the_questions():
    model, calls = seeing_model(), []
    model.backbone.model.vision_tower.register_forward_hook(lambda *_: calls.append(1))
    model.system_one(
        "<image> is text here",
        {f"{n}{name}": q | {"instructions": f"{n}?"} for n in range(20) for name, q in QUESTIONS.items()},
        [noise_picture()],
    )
    assert len(calls) == 1


def test_sound_in_the_state_and_a_spoken_question_are_read_as_a_plain_pass_reads_them():
    model, state, spoken = hearing_model(), tone(300), tone(2000, seconds=0.2)
    questions = QUESTIONS | {"spoken": {"type": "noul", "instructions": spoken}}

    (reading,) = model.engine.run([(None, questions, [state])])

    content = [{"type": "audio"}, text("Question: "), {"type": "audio"}, text("\nAnswer yes or no.")]
    expected = stock_yes(model, content, audio=[state["audio"], spoken["audio"]], sampling_rate=RATE)
    assert reading.probabilities["spoken"][0][1] == pytest.approx(expected, abs=1e-5)


def test_rotated_transparent_grey_and_large_pictures_become_plain(tmp_path):
    upright, exif = noise_picture(), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(from_file("image", tmp_path / "turned.png").pictures[0], upright)

    for mode, colour, seen in [("RGBA", (0, 0, 0, 0), 255), ("LA", (9, 255), 9), ("L", 70, 70), ("I;16", 70 << 8, 70)]:
        assert LOADER.load(Image.new(mode, (2, 2), colour)).pictures[0].getpixel((0, 0)) == (seen,) * 3
    assert LOADER.load(Image.new("RGB", (400, 100))).pictures[0].size == (200, 50)


def test_stereo_at_another_rate_becomes_the_same_mono_sound(tmp_path):
    left = tone(440, 44_100, 0.5)["audio"]
    stereo = np.stack([1.5 * left, 0.5 * left], 1)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes((stereo * 32767).astype("<i2").tobytes())

    for item in (
        from_file("audio", tmp_path / "a.wav"),
        LOADER.load({"type": "audio", "audio": stereo.T, "sampling_rate": 44_100}),
    ):
        assert item.sound == pytest.approx(tone(440, RATE, 0.5)["audio"], abs=1e-3)


def test_a_video_is_frames_spread_from_first_to_last(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 10, width=32, height=32)
        frames = [av.VideoFrame.from_image(Image.new("RGB", (32, 32), (10 * n,) * 3)) for n in range(22)]
        for frame in (*frames, None):
            file.mux(stream.encode(frame))
    greys = [picture.getpixel((9, 9))[0] for picture in from_file("video", tmp_path / "a.mp4").pictures]
    assert greys == pytest.approx(range(0, 211, 30), abs=4)


@pytest.mark.parametrize(
    ("build", "media", "questions", "message"),
    [
        (
            seeing_model,
            [{"type": "image", "bytes": b"\x89PNG\r\n\x1a\nbroken"}],
            QUESTIONS,
            "item 0: it cannot be read as image",
        ),
        (
            seeing_model,
            [{"type": "video", "bytes": b"ffconcat version 1.0\nfile a.mp4"}],
            QUESTIONS,
            "cannot be read as video",
        ),
        (seeing_model, [{"type": "image", "path": "absent.png"}], QUESTIONS, "absent.png .* no such file"),
        (seeing_model, [Image.new("1", (9000, 8000))], QUESTIONS, "72,000,000 pixels"),
        (seeing_model, [noise_picture()] * 17, QUESTIONS, "at most 16"),
        (seeing_model, [tone(440)], QUESTIONS, "cannot take audio"),
        (seeing_model, [], {"q": {"type": "noul", "instructions": tone(440)}}, "'q': this backbone cannot take audio"),
        (hearing_model, [noise_picture()], QUESTIONS, "cannot take image"),
        (hearing_model, [tone(440, seconds=2)], QUESTIONS, "lasts 2.0 s, and this backbone hears 1 s"),
        (seeing_model, [], {"q": BOX}, "'q': it needs exactly one picture"),
        (seeing_model, [noise_picture()] * 2, {"q": BOX}, "'q': it needs exactly one picture"),
    ],
)
def test_bad_media_are_named(build, media, questions, message):
    with pytest.raises(ValueError, match=message):
        build(trained_for=["box"]).system_one(STATE, questions, media)


def test_ask_and_batch_take_pictures_and_ask_draws_the_boxes(cli, jsonl, tmp_path):
    model = seeing_model(trained_for=["box"])
    model.calibration = type(model.calibration)(tables={"found:box": [[0, 1]]})
    save_artifact(model, tmp_path / "model")
    Image.new("RGB", (200, 100), "white").save(tmp_path / "a.png")
    expected = model.system_one(None, {"Where?": BOX}, [Image.open(tmp_path / "a.png")])

    asked = cli(
        "ask",
        tmp_path / "model",
        "--media",
        tmp_path / "a.png",
        "--box",
        "Where?",
        "--draw",
        tmp_path / "b.png",
        "--json",
    )
    cli(
        "batch", tmp_path / "model", jsonl([{"media": ["a.png"], "questions": {"Where?": BOX}}]), tmp_path / "out.jsonl"
    )

    assert_same(json.loads(asked.stdout), expected)
    assert_same(json.loads((tmp_path / "out.jsonl").read_text()), expected | {"line": 1})
    box = expected["answers"]["Where?"]["box"]
    assert Image.open(tmp_path / "b.png").getpixel((int(box["left"] * 200), int(box["top"] * 100))) == (255, 0, 0)


def test_a_stranger_gets_the_same_answers_about_a_picture_also_offloaded(hub, stranger, tmp_path):
    model = seeing_model()
    model.push_to_hub("tester/seeing")
    noise_picture().save(tmp_path / "a.png")
    code = """
        from transformers import AutoModel
        split = {"device_map": "auto", "max_memory": {"cpu": 1000}, "offload_folder": folder + "/offload"}
        models = [AutoModel.from_pretrained("tester/seeing", trust_remote_code=True, **how) for how in ({}, split)]
        assert "disk" in models[1].hf_device_map.values()
        result = [model.system_one(None, questions, [{"type": "image", "path": folder + "/a.png"}]) for model in models]
    """
    assert_same(
        stranger.run(code, folder=tmp_path, questions=QUESTIONS),
        [model.system_one(None, QUESTIONS, [noise_picture()])] * 2,
    )
