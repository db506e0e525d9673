"""The backends by name. Each is imported when it is asked for, so that an artifact carries only its own."""

from system_one.backends.base import Backend

MODULES = {
    "causal": "system_one.backends.causal.executor",
    "seq2seq": "system_one.backends.seq2seq",
    "embedding": "system_one.backends.embedding",
}


def backend_class(name: str) -> type[Backend]:
    if name == "seq2seq":
        from system_one.backends.seq2seq import Seq2Seq

        return Seq2Seq
    if name == "embedding":
        from system_one.backends.embedding import Embedding

        return Embedding
    from system_one.backends.causal.executor import Executor

    return Executor
