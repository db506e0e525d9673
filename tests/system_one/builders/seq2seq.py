from tests.system_one.tiny_encoders import seq2seq_model as build  # noqa: F401
