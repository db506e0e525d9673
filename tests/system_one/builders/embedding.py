from tests.system_one.tiny_encoders import embedding_model as build  # noqa: F401
