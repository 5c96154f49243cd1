"""A cupy.RawKernel, also from a RawModule. CuPy launches it, from its own module.

CuPy does not hand out the image that it has loaded. So the daemon gets one that CuPy's compiler
builds again, with the same headers and options.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import importlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy

from . import _cuda, _ptx
from ._arguments import SCALARS, blaming, scalar
from ._errors import BadRequest, TuneError
from ._foreign import Part, Shape, lay_out, outline
from ._memory import Memory, Use
from ._views import View, view_of


def launchable(cupy: Any, arg: Any) -> Any:
    """Another library's array, as its address."""
    if isinstance(arg, (cupy.ndarray, numpy.ndarray, *SCALARS)) or not _is_array(arg):
        return arg
    view = view_of(arg)
    if view.on_host:
        raise BadRequest(f"a {type(arg).__name__} on the host cannot go to a kernel")
    return numpy.uint64(view.address)


def _is_array(arg: Any) -> bool:
    return any(
        hasattr(arg, name) for name in ("data_ptr", "__dlpack__", "__cuda_array_interface__")
    )


def _part(arg: Any) -> View | dict[str, Any]:
    if arg is None:
        return {"pointer": None}
    # CuPy passes an array of one element on the host by value, as a struct.
    if isinstance(arg, (numpy.ndarray, numpy.void)) and arg.size == 1:
        return {"type": "u8", "value": list(arg.tobytes())}
    if isinstance(arg, SCALARS):
        return scalar(arg)
    if type(arg).__module__.startswith("cupy") and not _is_array(arg):
        raise TuneError(f"a {type(arg).__name__} cannot be described to the daemon")
    view = view_of(arg)
    if view.on_host:
        raise BadRequest(f"a {type(arg).__name__} on the host cannot go to a kernel")
    return view


def _compile(kernel: Any) -> tuple[bytes, str]:
    """Its cubin and its PTX."""
    compiler = importlib.import_module("cupy.cuda.compiler")
    core = importlib.import_module("cupy._core.core")
    state = kernel.__getstate__()
    if (
        state["jitify"]
        or state["translate_cucomplex"]
        or compiler._is_cudadevrt_needed(kernel.options)
    ):
        raise TuneError("it is built with jitify, translate_cucomplex or separate compilation")
    options = (*core.assemble_cupy_compiler_options(kernel.options), "-ftz=true")
    if kernel.backend == "nvcc":
        build = functools.partial(compiler.compile_using_nvcc, kernel.code, options)
        return build(code_type="cubin"), build(code_type="ptx").decode()
    target, method = compiler._get_arch_for_options_for_nvrtc()
    names = state["name_expressions"]
    program = compiler._NVRTCProgram(kernel.code, name_expressions=names, method=method)
    image, _ = program.compile((*options, target, "--device-as-default-execution-space"))
    # CuPy drops the last byte, as if it ended a text. In a cubin it is a zero of the last header.
    return image + b"\0", compiler.nvrtc.getPTX(program.ptr).decode()


def _variables(kernel: Any, ptx: str) -> Iterator[Use]:
    """Those of its module, with what the program has put there."""
    module = ctypes.c_void_p(kernel.kernel.module.ptr)
    for name, constant in _ptx.variables_of(ptx).items():
        size = ctypes.c_uint64()
        with contextlib.suppress(TuneError):  # The assembler drops what nothing uses.
            where = (ctypes.byref(size), module, name.encode())
            address = _cuda.get(ctypes.c_uint64, "cuModuleGetGlobal_v2", *where)
            view = View(address, (size.value,), (1,), 1, "u8", on_host=False)
            yield Use(name, view, "in" if constant else "scratch", symbol=True)


class _Call:
    def __init__(self, owner: CupyKernel, args: tuple[Any, ...]) -> None:
        self._owner, self._args = owner, args
        self._parts: list[Part] = []
        for index, arg in enumerate(args):
            with blaming(f"args[{index}]"):
                self._parts.append((index, _part(arg)))

    def name(self) -> object:
        return self._owner.identity, outline(self._parts)

    def describe(
        self, request: Mapping[str, Any], accesses: Mapping[int, str]
    ) -> tuple[bytes, dict[str, Any], Memory]:
        kernel = self._owner.kernel
        image, ptx = self._owner.build()
        declared = _ptx.parameters_of(ptx, kernel.name) if ptx else ()
        parts = list(self._parts)
        # CuPy passes an integer whole, of which the kernel takes as many bytes as it declares.
        for index, (arg, parameter) in enumerate(zip(self._args, declared)):
            if isinstance(arg, (int, numpy.integer)) and parameter.size < numpy.array(arg).itemsize:
                bits = 8 * parameter.size
                parts[index] = index, {"type": f"u{bits}", "value": int(arg) % 2**bits}
        whole, memory = lay_out(parts, declared, accesses, list(_variables(kernel, ptx)))
        whole = {**request, **whole, "kernel": {"file": "kernel", "name": kernel.name}}
        cooperative = bool(kernel.enable_cooperative_groups)
        whole["launch"] = {**request["launch"], "cooperative": cooperative}
        return image, whole, memory


class CupyKernel:
    def __init__(self, kernel: Any) -> None:
        self.kernel, self.title = kernel, kernel.name
        self._cupy = importlib.import_module("cupy")
        self._builds: dict[int, tuple[bytes, str]] = {}  # by device, as is the next
        self._attributes: dict[int, tuple[int, int]] = {}

    @functools.cached_property
    def _source(self) -> bytes:
        kernel = self.kernel
        return Path(kernel.file_path).read_bytes() if kernel.code is None else kernel.code.encode()

    @functools.cached_property
    def identity(self) -> object:
        kernel = self.kernel
        # Only a build shows what the program's own headers hold.
        has_headers = re.search(
            r'#\s*include\s*"|\s(-I|--?(pre-)?include)', f"{kernel.code} {' '.join(kernel.options)}"
        )
        source = hashlib.blake2b(
            self.build()[1].encode() if has_headers else self._source
        ).hexdigest()
        how = kernel.options, kernel.backend, kernel.enable_cooperative_groups
        return "cupy", self._cupy.__version__, kernel.name, source, how

    def build(self) -> tuple[bytes, str]:
        """Its image, and its PTX if that is to be had."""
        if self.kernel.code is None:
            is_text = b"\0" not in self._source.rstrip(b"\0")
            return self._source, self._source.decode(errors="replace") if is_text else ""
        if self.device() not in self._builds:
            self._builds[self.device()] = _compile(self.kernel)
        return self._builds[self.device()]

    def device(self) -> int:
        return int(self._cupy.cuda.runtime.getDevice())

    def stream_handle(self, stream: Any) -> int:
        return int((stream or self._cupy.cuda.get_current_stream()).ptr)

    def bind(self, args: tuple[Any, ...]) -> _Call:
        return _Call(self, args)

    def launch(self, shape: Shape, args: tuple[Any, ...], stream: Any) -> None:
        device, wanted = self.device(), (shape.shared, shape.carveout)
        if self._attributes.get(device) != wanted:
            set_attributes(self.kernel, *wanted)
            self._attributes[device] = wanted
        args = tuple(launchable(self._cupy, arg) for arg in args)
        self.kernel(shape.grid, shape.block, args, shared_mem=shape.shared, stream=stream)


def set_attributes(kernel: Any, shared: int, carveout: int) -> None:
    if shared > kernel.max_dynamic_shared_size_bytes:
        kernel.max_dynamic_shared_size_bytes = shared
    kernel.preferred_shared_memory_carveout = carveout
