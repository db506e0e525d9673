"""Say what a file is when it is not a checkpoint. Most such files are downloads that went wrong."""

import re

from hub_audit.artifact.tensors import CheckpointError, cut_off

HEAD_BYTES = 512
SHORTEST_CHECKPOINT = 16
FORMATS = "safetensors, torch, TorchScript or NPZ"
SIGNATURES = {
    rb"version https://git-lfs": (
        "this is a Git LFS pointer, not the weights that it stands for. Run `git lfs pull` in its repository."
    ),
    rb"(?is)\s*(<!--|<\?xml).*<html|\s*<(!doctype html|html|head|body)": (
        "this is a saved HTML page, not a checkpoint. Download the file itself, logged in if the site asks for that "
        "(on the Hub its address has /resolve/ where the page's has /blob/)."
    ),
    rb"GGUF": f"this is a GGUF file, and only {FORMATS} files can be read.",
    rb"\x89HDF": f"this is an HDF5 file, and only {FORMATS} files can be read.",
    rb"\x93NUMPY": "this is a single NumPy array (.npy), not an NPZ archive. Save it with numpy.savez.",
    rb"\x1f\x8b|BZh[1-9]|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "this is a compressed file. Unpack it first.",
    rb"(?s).{257}ustar": "this is a tar archive. Unpack it first; the tar files of torch 0.1 cannot be read.",
    rb"\0{16}": "the file starts with zeros, as an unfinished download does. Download or copy it again.",
}


def diagnose(file: object, head: bytes) -> CheckpointError:
    """`head` is the file's first HEAD_BYTES bytes."""
    if not head:
        return CheckpointError(file, "the file is empty. Download or copy it again.")
    head = head.removeprefix(b"\xef\xbb\xbf")
    for signature, cause in SIGNATURES.items():
        if re.match(signature, head):
            return CheckpointError(file, cause)
    if re.fullmatch(rb"[^\x00-\x08\x0e-\x1f\x80][^\x00-\x08\x0e-\x1f]*", head):
        line = head.decode(errors="replace").strip().partition("\n")[0].strip()[:120]
        return CheckpointError(file, f"this is text, not a checkpoint. It starts {line!r}.")
    if len(head) < SHORTEST_CHECKPOINT:
        return cut_off(file, f"it has only {len(head)} bytes")
    if re.match(rb"\x80[\x02-\x05]", head):
        return CheckpointError(file, "this is a plain pickle, not a file that torch.save wrote.")
    return CheckpointError(file, f"this is not a {FORMATS} file.")
