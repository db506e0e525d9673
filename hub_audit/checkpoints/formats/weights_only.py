"""The names that `torch.load(weights_only=True)` accepts. They are listed here because asking torch takes seconds."""

import re

from hub_audit.artifact.tensors import DTYPES

_KINDS = "Bool|Byte|Char|Short|Int|Long|Half|BFloat16|Float|Double"
_ACCEPTED = re.compile(
    "|".join(
        [
            r"collections\.(OrderedDict|Counter)",
            r"builtins\.(bytearray|set|complex)",
            r"_codecs\.encode",
            r"torch\.(Size|Tensor|device|nn\.parameter\.Parameter|serialization\._get_layout)",
            rf"torch\.({'|'.join(name for name in DTYPES if not re.match('void|float6_|float4', name))})",
            r"torch\.(float4_e2m1fn_x2|u?int[1-7]|quint(4x2|2x4)|bits(8|16|1x8|2x4|4x2)|bcomplex32)",
            r"torch\.per_(tensor|channel)_(affine|symmetric)|torch\.per_channel_affine_float_qparams",
            rf"torch\.(cuda\.)?(sparse\.)?({_KINDS})Tensor",
            rf"torch\.(cuda\.)?({_KINDS}|ComplexFloat|ComplexDouble)Storage",
            r"torch\.(QInt8|QInt32|QUInt8|QUInt4x2|QUInt2x4|storage\.Typed|storage\.Untyped)Storage",
            r"torch\._tensor\._rebuild_from_type_v2",
            r"torch\._utils\._rebuild_(tensor(_v2|_v3)?|parameter(_with_state)?|qtensor|(sparse|nested)_tensor)",
            r"torch\._utils\._rebuild_(meta_tensor_no_storage|wrapper_subclass|device_tensor_from_(numpy|cpu_tensor))",
        ]
    )
)


def refused_by_weights_only(name: str) -> bool:
    return not _ACCEPTED.fullmatch(name)
