"""Records the installed TensorFlow's ops and C symbols in the table that `tenon inspect` reads.

Run it under each TensorFlow version that the table covers. It keeps the other versions' entries.
"""

import re
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

TABLE = Path(__file__).parent.parent / "cli/tensorflow_names.txt"
HEADER = """\
# Written by interop/tensorflow_names.py. A line in brackets has the tags of the names below it.
# VERSION:op tags an op. VERSION:framework and VERSION:cc tag a symbol of that TensorFlow library.
"""
VERSION = ".".join(tf.__version__.split(".")[:2])
SYMBOL = re.compile(r"^(?:TFE?_\w+|TSL_\w+|_ZN10tensorflow\d+DEVICE_\w+)", re.MULTILINE)


def list_installed_names() -> dict[str, set[str]]:
    """Returns the names for each tag of this version."""
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    names = {f"{VERSION}:op": {op.name for op in op_def_pb2.OpList.FromString(serialized).op}}
    for library in ("framework", "cc"):
        path = Path(tf.sysconfig.get_lib(), f"libtensorflow_{library}.so.2")
        symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", path], text=True)
        names[f"{VERSION}:{library}"] = set(SYMBOL.findall(symbols))
    return names


def read_table() -> dict[str, set[str]]:
    names_by_tag = defaultdict(set)
    for tags, names in re.findall(r"^\[(.*)\]$([^[]*)", TABLE.read_text(), re.MULTILINE):
        for tag in tags.split():
            names_by_tag[tag].update(names.split())
    return names_by_tag


def write_table(names_by_tag: dict[str, set[str]]) -> None:
    sections = defaultdict(list)
    for name in sorted(set().union(*names_by_tag.values())):
        tags = sorted(tag for tag, names in names_by_tag.items() if name in names)
        sections[" ".join(tags)].append(name)
    text = "".join(
        f"\n[{tags}]\n{textwrap.fill(' '.join(names), width=100)}\n"
        for tags, names in sorted(sections.items())
    )
    TABLE.write_text(HEADER + text)


if __name__ == "__main__":
    write_table(read_table() | list_installed_names())
