"""Write: watch a diffusion model fill gaps, or reply in a chat."""

import re
import time
from contextlib import closing
from typing import Any

import hf_sedd
from playground.examples import WRITING
from playground.jobs import Job
from playground.problems import Problem, beside, require_short
from playground.state import Event, Message
from playground.visit import Visit, set_aside

MAX_CHARACTERS = 10_000
SLOWED_PASSES, PASS_SECONDS = 12, 0.1  # or a small model would be done before anyone saw it
# Lengths are tried before the first pass, where a job can neither stop nor give way.
MAX_OPEN_GAPS, LONGEST_OPEN_GAP = 4, 16
OPEN_GAP = re.compile(r"<mask\s*:\s*(?:\?|[0-9]+\s*[-–]\s*([0-9]+))\s*>", re.IGNORECASE)
SAMPLERS: dict[str, dict[str, Any]] = {
    "The model's own": {},
    "Diffusion": {"unmasking": "diffusion"},
    "Surest first": {"unmasking": "confidence"},
    "All that are sure": {"unmasking": "threshold"},
    "With remasking": {"unmasking": "diffusion", "remasking": 0.01},
}


def inputs(visit: Visit) -> Any:
    return visit.state.prompt, visit.state.sampler, visit.state.seed


def chat_inputs(visit: Visit) -> Any:
    return [each.model_dump() for each in visit.state.messages]


def write(visit: Visit, event: Event) -> None:
    if visit.is_running("write", inputs(visit)):
        return
    visit.drop("write")
    hosted, prompt, options = visit.site.writer, visit.state.prompt, _options(visit)
    require_short("prompt", prompt, MAX_CHARACTERS)
    longest = OPEN_GAP.findall(prompt)
    if len(longest) > MAX_OPEN_GAPS or any(float(each or 0) > LONGEST_OPEN_GAP for each in longest):
        limit = f"{MAX_OPEN_GAPS} gaps, each of up to {LONGEST_OPEN_GAP} tokens"
        raise Problem("prompt", f"On this page the model picks the length of at most {limit}.")

    def work(job: Job) -> None:
        with beside("prompt"):
            _resolve(job, hosted.model, hf_sedd.rewrite_marked(hosted.model, prompt), options)

    visit.state.step = None
    visit.start("write", event, hosted, inputs(visit), work)


def write_example(visit: Visit, event: Event) -> None:
    state = visit.state
    if state.prompt not in WRITING.values():
        state.earlier_prompts = set_aside(state.earlier_prompts, state.prompt)
    state.prompt = WRITING.get(event.value, "")
    write(visit, event)


def bring_back_prompt(visit: Visit, event: Event) -> None:
    state = visit.state
    if state.earlier_prompts:
        *earlier, latest = state.earlier_prompts
        state.earlier_prompts = earlier if state.prompt in WRITING.values() else [state.prompt, *earlier]
        state.prompt = latest


def send(visit: Visit, event: Event) -> None:
    state, hosted, options = visit.state, visit.site.writer, _options(visit)
    if "chat" in state.jobs:
        raise Problem("chat", "Wait for the reply, or stop it.")
    if not state.message.strip():
        raise Problem("chat", "Type a message first.")
    require_short("chat", state.message, MAX_CHARACTERS)
    state.messages.append(Message(role="user", content=state.message))
    state.message, messages = "", chat_inputs(visit)
    visit.start("chat", event, hosted, messages, lambda job: _resolve(job, hosted.model, messages, options))


def new_chat(visit: Visit, event: Event) -> None:
    visit.drop("chat")
    visit.state.messages = []


def settle_chat(visit: Visit) -> None:
    """A finished reply joins the chat. A message that got none goes back into its box."""
    state, job = visit.state, visit.job("chat")
    if job and job.is_busy:
        return
    if job and job.result and job.result[-1].text is not None:
        state.messages.append(Message(role="assistant", content=job.result[-1].text))
    elif state.messages and state.messages[-1].role == "user":
        state.message = "\n".join(filter(None, [state.messages.pop().content, state.message]))
    state.jobs.pop("chat", None)  # the job stays on its shelf, in case this reply is lost on its way


def _options(visit: Visit) -> dict[str, Any]:
    seed = visit.state.seed.strip()
    if not re.fullmatch("[0-9]{0,9}", seed):
        raise Problem("seed", "A seed is a whole number of up to nine digits. Leave it blank for a new one each time.")
    return SAMPLERS.get(visit.state.sampler, {}) | {"seed": int(seed) if seed else None}


def _resolve(job: Job, model: Any, prompt: Any, options: dict[str, Any]) -> None:
    job.doing, job.result = "Writing tokens", []
    with closing(hf_sedd.resolving(model, prompt, **options)) as snapshots:  # type: ignore[type-var]
        for snapshot in snapshots:
            masked = sum(kind == "masked" for _, kind in snapshot.pieces)
            if isinstance(prompt, str) and not job.result and not masked:
                raise Problem("prompt", "There is nothing to write. Add a gap, or select words and mark them.")
            job.result.append(snapshot)
            total = max(job.total, job.done + masked)
            job.count(total - masked, total)
            if len(job.result) <= SLOWED_PASSES:
                time.sleep(PASS_SECONDS)


ACTIONS = (write, write_example, bring_back_prompt, send, new_chat)
