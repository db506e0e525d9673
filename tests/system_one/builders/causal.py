from tests.system_one.tiny import tiny_model as build  # noqa: F401
