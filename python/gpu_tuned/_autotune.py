"""A CuPy or Numba kernel that tunes its launch for the arguments that it is called with."""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _cuda, _sizes
from ._arguments import SCALARS, InOut, unwrap
from ._cupy import CupyKernel
from ._errors import BadRequest, TuneError, TuneWarning, warn
from ._foreign import Foreign, Shape
from ._job import Job, Options, Parcel
from ._numba import NumbaKernel
from ._progress import Progress
from ._recall import Apology, Awaited, Capturing, NotYet, Result, recall
from ._tune import Config, Expression, config_of, search_request
from ._views import view_of

_DEFAULT_BLOCK = 256


class _Choice(NamedTuple):
    shape: Shape
    config: Config | None
    awaited: Awaited | None = None


def _winner(result: Result, socket: str) -> _Choice:
    config = config_of(result, socket, result["cached"])
    return _Choice(Shape(config.grid, config.block, config.shared, config.carveout), config)


def _kind(arg: Any) -> Any:
    """What a tuning depends on. Not a scalar's value, which counts only through the problem."""
    if arg is None or isinstance(arg, SCALARS):
        return type(arg)
    if isinstance(arg, tuple):
        return tuple(map(_kind, arg))
    if hasattr(arg, "strides"):
        return type(arg), arg.shape, arg.strides, arg.dtype
    try:
        return type(arg), view_of(arg)._replace(address=0)
    except BadRequest:
        return type(arg), getattr(arg, "_numba_type_", None)


def _first_shape(request: Mapping[str, Any], sm_count: int) -> Shape:
    """The baseline's launch, by the defaults of requests, for when no daemon works it out."""
    values = {"block": [_DEFAULT_BLOCK], **request["parameters"]}
    names = {name: each[0] for name, each in values.items()}
    if _DEFAULT_BLOCK in values["block"]:
        names["block"] = _DEFAULT_BLOCK
    names.update(request["baseline"], **request["problem"], sm_count=sm_count)
    launch = request["launch"]
    block = launch.get("block", ["block"])
    grid = launch.get("grid", [f"ceil_div(n, {block[0]})"])
    step = {"block": [*block, 1, 1][:3], "grid": [*grid, 1, 1][:3], "shared": launch["shared"]}
    try:
        return Shape(**{field: _sizes._value(each, names) for field, each in step.items()})
    except (ArithmeticError, NameError, SyntaxError, TypeError) as error:
        raise BadRequest(f"the launch {step} cannot be worked out: {error}") from None


def _foreign(kernel: Any) -> Foreign:
    if hasattr(kernel, "typeof_pyval") and hasattr(kernel, "forall"):
        return NumbaKernel(kernel)
    if hasattr(kernel, "enable_cooperative_groups") and hasattr(kernel, "name"):
        return CupyKernel(kernel)
    raise BadRequest(
        f"a {type(kernel).__name__} is no kernel of numba.cuda.jit, cupy.RawKernel or "
        "RawModule.get_function(). For Triton, use gpu_tuned.triton.autotune"
    )


class AutotunedKernel:
    """Call it with the kernel's arguments. `config` is the last call's, or None if untuned."""

    def __init__(
        self,
        kernel: Any,
        problem: Callable[..., Mapping[str, int]],
        request: Mapping[str, Any],
        options: Options,
    ) -> None:
        self.kernel, self._foreign = kernel, _foreign(kernel)
        self.config: Config | None = None
        self._problem, self._request, self._options = problem, request, options
        self._choices: dict[Any, _Choice] = {}
        self._lock, self._apology = threading.RLock(), Apology(self._foreign.title)

    def __call__(self, *args: Any, stream: Any = None) -> None:
        plain = unwrap(args)
        try:
            problem = {name: operator.index(each) for name, each in self._problem(*plain).items()}
        except (AttributeError, TypeError) as error:
            raise BadRequest(
                f"n takes the kernel's {len(args)} arguments and gives an integer, and problem a "
                f"dict of them: {error}"
            ) from error
        key = (self._foreign.device(), *problem.items(), *map(_kind, plain))
        if not (choice := self._choices.get(key)):
            with self._lock:
                choice = self._choose(key, {**self._request, "problem": problem}, args, stream)
        elif choice.awaited and (result := choice.awaited.arrived()):
            choice = self._choices[key] = _winner(result, choice.awaited.socket)
        self.config = choice.config
        if 0 not in choice.shape.grid:
            self._foreign.launch(choice.shape, plain, stream)

    def _choose(
        self, key: Any, request: dict[str, Any], args: tuple[Any, ...], stream: Any
    ) -> _Choice:
        gpu = _cuda.Gpu(key[0])
        first = functools.partial(_first_shape, request, gpu.attribute(_cuda.SM_COUNT))
        if 0 in request["problem"].values() and 0 in first().grid:
            return _Choice(first(), None)
        try:
            choice = self._tune(request, args, gpu, self._foreign.stream_handle(stream))
        except (BadRequest, TuneWarning):
            raise
        except Exception as error:
            choice = _Choice(first(), None, error.awaited if isinstance(error, NotYet) else None)
            self._apology.make(error)
            if isinstance(error, Capturing):
                return choice
        self._choices[key] = choice
        return choice

    def _tune(
        self, request: dict[str, Any], args: tuple[Any, ...], gpu: _cuda.Gpu, stream: int
    ) -> _Choice:
        foreign = self._foreign
        given = {index: arg.access for index, arg in enumerate(args) if isinstance(arg, InOut)}
        call = foreign.bind(unwrap(args))

        def measure(job: Job) -> Result:
            with Progress(foreign.title) as progress:
                image, whole, memory = call.describe(request, given)
                if not memory.is_written() and request["verify"] is not False:
                    raise TuneError("it writes to none of its arrays, so there is nothing to check")
                result = job.run(Parcel(whole, {"kernel": {"kernel": image}}, memory), progress)
            for note in result.get("warnings", ()):
                warn(f"{foreign.title}: {note}")
            return result

        name = (call.name(), request, given)
        return _winner(*recall(name, gpu, stream, self._options, measure))


def autotune(
    kernel: Any = None,
    *,
    n: Callable[..., int] | None = None,
    problem: Callable[..., Mapping[str, int]] | None = None,
    parameters: Mapping[str, int | Iterable[int]] | None = None,
    baseline: Mapping[str, int] | None = None,
    constraints: Sequence[str] = (),
    block: Expression | Sequence[Expression] | None = None,
    grid: Expression | Sequence[Expression] | None = None,
    shared: Expression = 0,
    verify: Mapping[str, Any] | bool = True,
    options: Options | None = None,
) -> Any:
    """Wraps a Numba kernel, a cupy.RawKernel or a RawModule's function. Without one, a decorator.

    `n` and `problem` are functions of the kernel's arguments. The other keywords are tune()'s.
    """
    if not all(callable(each) for each in (n, problem) if each is not None):
        raise BadRequest("n and problem are functions of the arguments: n=lambda y, x: y.size")
    if grid is None and n is None and problem is None:
        raise BadRequest("give n, such as n=lambda y, x: y.size for a thread for each element")

    def sizes(*args: Any) -> Mapping[str, int]:
        return {**(problem(*args) if problem else {}), **({"n": n(*args)} if n else {})}

    request = search_request(
        problem={},
        parameters=parameters,
        baseline=baseline,
        constraints=list(constraints),
        block=block,
        grid=grid,
        shared=shared,
    )
    wrap = functools.partial(
        AutotunedKernel,
        problem=sizes,
        request={**request, "verify": verify},
        options=options or Options(),
    )
    return wrap if kernel is None else wrap(kernel)
