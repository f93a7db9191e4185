"""Loads plugins into stock TensorFlow.

TensorFlow aborts the process on a plugin that it dislikes, and silently ignores one that comes too
late. So all that can be known beforehand is checked here.
"""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tenon._core import install_root, plugin_file
from tenon._error import Error

__all__ = ["load"]

_WHAT_TO_INSTALL = "Install TensorFlow 2.22 from PyPI, or 2.19.1 from conda-forge"

# The key of `tenon inspect`'s verdict for each TensorFlow version that it knows.
_REPORT_KEYS = {"2.19": "tensorflow", "2.22": "tensorflow_2_22"}

_TRIAL_TIMEOUT_SECONDS = 300
_TRIAL_SCRIPT = """
import sys
import tensorflow as tf
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.eager.context import context
pywrap_tf_session.TF_LoadPluggableDeviceLibrary(sys.argv[1].encode(errors="surrogateescape"))
context().reinitialize_physical_devices()
with tf.device("CPU:0"):
    tf.constant(1.0) + 1
"""

_lock = threading.Lock()
_devices_by_file: dict[Path, list[str] | None] = {}  # None if it has no device entry point.


def load(plugin: str | os.PathLike[str], *, physical: bool = False) -> list[str]:
    """Loads a plugin into TensorFlow, and returns the names of its devices, as in ["VULKAN:0"].

    These are the devices that TensorFlow got. A plugin that has only kernels returns an empty list.

    Call it before TensorFlow runs its first op. Loading a file again returns the same names. The
    plugin goes on working in Tenon's own host too, with variables and memory of its own there.

    Args:
        plugin: "cpu", "vulkan", or the path of a plugin's file.
        physical: Whether `tf.config.list_physical_devices` lists the devices, as
            `tf.config.list_logical_devices` always does. Keras takes that as a call for XLA, which
            cannot use them, so models then need `jit_compile=False`.

    Raises:
        tenon.Error: The plugin was not loaded, and TensorFlow is as it was.
    """
    file = plugin_file(plugin).resolve()
    if not file.is_file():
        raise _refusal(file, "NOT_FOUND", "no such file; a plugin is a file, 'cpu' or 'vulkan'")
    try:
        import tensorflow as tf
    except ModuleNotFoundError as error:
        raise _refusal(file, "FAILED_PRECONDITION", f"{error}. {_WHAT_TO_INSTALL}") from error
    from tensorflow.python.eager.context import context

    with _lock:
        if file not in _devices_by_file:
            _check_tensorflow(file, tf.__version__, has_started=context()._initialized)
            findings = _inspect(file)
            _check_plugin(file, findings, tf.__version__)
            earlier_devices = _list_devices()
            _register(file, findings)
            new_devices = [name for name in _list_devices() if name not in earlier_devices]
            has_platform = {"SE_InitPlugin", "TFNPD_InitPlugin"} & set(findings["entry_points"])
            _devices_by_file[file] = new_devices if has_platform else None

        devices = _devices_by_file[file]
        if devices is None:
            return []
        if not devices:
            raise _refusal(file, "UNAVAILABLE", "it has no devices there; see standard error")
        device_type = devices[0].partition(":")[0]
        # TensorFlow opens no more devices of type GPU than it lists.
        if (physical or device_type == "GPU") and not tf.config.list_physical_devices(device_type):
            context().reinitialize_physical_devices()
        return list(devices)


def _refusal(file: Path, code: str, cause: str) -> Error:
    return Error(code, f"cannot load {file} into TensorFlow: {cause}")


def _check_tensorflow(file: Path, version: str, has_started: bool) -> None:
    framework = ctypes.CDLL("libtensorflow_framework.so.2", mode=os.RTLD_NOLOAD)
    if not hasattr(framework, "TF_AssignVariable"):
        cause = f"TensorFlow {version} does not export the variable API. {_WHAT_TO_INSTALL}"
        raise _refusal(file, "UNIMPLEMENTED", cause)
    if has_started:
        cause = (
            "it is too late, for TensorFlow has fixed its devices. Call tenon.tensorflow.load "
            "before making any tensor, variable or model, or listing the logical devices"
        )
        raise _refusal(file, "FAILED_PRECONDITION", cause)


def _inspect(file: Path) -> dict[str, Any]:
    """Tries the plugin in other processes, where it may crash."""
    command: list[str | Path] = [install_root() / "bin/tenon", "inspect", "--json", file]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if not result.stdout:
        raise _refusal(file, "INTERNAL", f"tenon inspect failed: {os.fsdecode(result.stderr)}")
    findings: dict[str, Any] = json.loads(result.stdout)
    return findings


def _check_plugin(file: Path, findings: dict[str, Any], version: str) -> None:
    from tensorflow.python.framework import op_def_registry

    key = _REPORT_KEYS.get(".".join(version.split(".")[:2]))
    if key and (problems := findings[key]["problems"]):
        raise _refusal(file, "INVALID_ARGUMENT", "; ".join(problems))
    if findings["tensorflow_devices"] == 0 and "SE_InitPlugin" in findings["entry_points"]:
        reasons = [*findings["notes"], *findings["device_errors"]]
        raise _refusal(file, "UNAVAILABLE", "; ".join(["it has no devices", *reasons]))
    if any(name.startswith(f"{findings['device_type']}:") for name in _list_devices()):
        cause = (
            f"it already has devices of type {findings['device_type']}, from another file, or from "
            "TF_PLUGGABLE_DEVICE_LIBRARY_PATH or a tensorflow-plugins folder. Load only one of them"
        )
        raise _refusal(file, "ALREADY_EXISTS", cause)
    if shared := [op for op in findings["defined_ops"] if op_def_registry.get(op) is not None]:
        cause = f"TensorFlow or another plugin has defined {min(shared)}, so a repeat would abort"
        raise _refusal(file, "ALREADY_EXISTS", cause)
    if key is None or findings[key]["loads"] is None:
        _load_in_subprocess(file)


def _load_in_subprocess(file: Path) -> None:
    """Asks the installed TensorFlow, for a plugin on which `tenon inspect` has no verdict."""
    search_path = os.pathsep.join(entry for entry in sys.path if isinstance(entry, str))
    try:
        result = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL_SCRIPT, file],
            env=os.environ | {"PYTHONPATH": search_path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TRIAL_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        cause = f"a trial load in a subprocess timed out after {_TRIAL_TIMEOUT_SECONDS} seconds"
        raise _refusal(file, "INVALID_ARGUMENT", cause) from None
    if result.returncode != 0:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        # An exception's message is the last line. A crash may print a backtrace after its message.
        details = "\n".join(lines[-1:] if result.returncode > 0 else lines[-20:])
        cause = f"a trial load in a subprocess ended with status {result.returncode}: {details}"
        raise _refusal(file, "INVALID_ARGUMENT", cause)


def _register(file: Path, findings: dict[str, Any]) -> None:
    import tensorflow as tf
    from tensorflow.python.client import pywrap_tf_session

    tf.config.list_physical_devices()  # TensorFlow keeps this answer, from before the plugin.
    # Tenon's host refuses a plugin that is linked against TensorFlow, so none is shared.
    is_linked = findings["uses_tensorflow"]
    with contextlib.nullcontext(file) if is_linked else _private_copy(file) as path:
        try:
            pywrap_tf_session.TF_LoadPluggableDeviceLibrary(os.fsencode(path))
        except tf.errors.OpError as error:
            raise _refusal(file, "FAILED_PRECONDITION", error.message) from error


def _list_devices() -> list[str]:
    """Asks TensorFlow's runtime, past the list that tf.config keeps."""
    from tensorflow.python import pywrap_tfe

    return [name.decode().split(":", 1)[1] for name in pywrap_tfe.TF_ListPhysicalDevices()]


@contextlib.contextmanager
def _private_copy(file: Path) -> Iterator[Path]:
    """Yields the path of a copy of `file`, since a loaded file serves one host for life.

    A plugin finds its libraries and data relative to its own path. So the copy stands in a mirror
    of the file system, in which all else is a link to the real thing. The path leads there through
    a descriptor, which afterwards names the real root: the path stays good, and nothing stays on
    the disk.
    """
    with tempfile.TemporaryDirectory(prefix="tenon-") as scratch:
        for folder in reversed(file.parents):
            mirror = Path(scratch, *folder.parts[1:])
            mirror.mkdir(exist_ok=True)
            with contextlib.suppress(PermissionError):
                for entry in folder.iterdir():
                    if not file.is_relative_to(entry):
                        (mirror / entry.name).symlink_to(entry)
        shutil.copyfile(file, Path(scratch, *file.parts[1:]))

        root = os.open(scratch, os.O_PATH)
        try:
            process = Path("/proc/self").resolve()  # So that a debugger can follow the path too.
            yield Path(process, "fd", str(root), *file.parts[1:])
        finally:
            real_root = os.open("/", os.O_PATH)
            os.dup2(real_root, root, inheritable=False)
            os.close(real_root)
