import torch

from tests.compare import assert_same


def test_the_compiled_model_gives_the_eager_outputs(family, expected):
    torch._dynamo.reset()
    graphs = []
    model = family.build()
    model.compile()
    # The compiler's own front end and functionalisation, without the minutes of generating C++.
    with torch.compiler.set_stance(
        force_backend=lambda graph, inputs: (
            graphs.append(graph) or torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
        )
    ):
        assert_same(family.outputs(model), expected)
    assert graphs
