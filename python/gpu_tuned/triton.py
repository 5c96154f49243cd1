"""Takes the place of triton.autotune."""

from __future__ import annotations

import functools
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from typing import Any

import triton
from triton.runtime import driver
from triton.runtime.errors import OutOfResources

from . import _cuda, _triton_hooks
from ._errors import BadRequest, TuneError, TuneWarning, warn
from ._job import Job, Options
from ._memory import Memory, Use
from ._progress import Progress
from ._recall import Apology, Awaited, Capturing, NotYet, Result, recall
from ._triton_build import Builds, hashing
from ._triton_launch import MISFITS, Launch, stable
from ._triton_request import form_of, parcel_of

__all__ = ["Autotuner", "autotune"]

MAX_CONFIGS = 4096  # the images of a request
_CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_WRONG = ("wrong_result", "out_of_bounds", "fault", "timeout")


def _spell_out(ranges: Mapping[str, Any]) -> list[triton.Config]:
    values = [
        list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each]
        for each in ranges.values()
    ]
    count = math.prod(map(len, values))
    if not 0 < count <= MAX_CONFIGS:
        raise BadRequest(f"the ranges give {count} configurations; give 1 to {MAX_CONFIGS}")
    configs = []
    for combination in itertools.product(*values):
        meta = dict(zip(ranges, combination))
        options = {name: meta.pop(name) for name in _CONFIG_OPTIONS if name in meta}
        configs.append(triton.Config(meta, **options))
    return configs


def _configs_of(given: Any) -> list[triton.Config]:
    if isinstance(given, Mapping):
        return _spell_out(given)
    configs = list(given or ()) if isinstance(given or (), Iterable) else [given]
    for config in configs:
        if not isinstance(config, triton.Config):
            raise BadRequest(
                f"configs holds a {type(config).__name__}. Give a list of triton.Config, or "
                'ranges such as {"BLOCK": [128, 256], "num_warps": [4, 8]}'
            )
    return configs


def _label(config: triton.Config) -> str:
    return " ".join(f"{name}={value}" for name, value in stable(config.all_kwargs()).items())


def _best(result: Result) -> str:
    return str(result["best"]["parameters"]["image"])


def _by_label(configs: Iterable[triton.Config]) -> dict[str, triton.Config]:
    """Of those that differ only in their hooks, the first stays."""
    labelled: dict[str, triton.Config] = {}
    for config in configs:
        labelled.setdefault(_label(config), config)
    return labelled


def _is_capturing() -> bool:
    device = driver.active.get_current_device()
    try:
        with _cuda.Gpu(device).entered():
            return _cuda.is_capturing(driver.active.get_current_stream(device))
    except TuneError:  # Triton has other back ends than CUDA.
        return False


class _Call:
    """One call of the kernel, for which no configuration is known yet."""

    def __init__(self, tuner: Autotuner, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.tuner, self.args, self.keywords = tuner, args, keywords
        self.named = {**dict(zip(tuner.arg_names, args)), **keywords}
        self.sizes = {name: self.named[name] for name in tuner.keys if name in self.named}
        # Triton's key has no GPU and no constants. Only where it would tune may tensors be reset.
        types = [getattr(self.named.get(name), "dtype", None) for name in tuner.arg_names]
        self.triton_key = (*self.sizes.items(), *types)
        self.resets = self.triton_key not in tuner.triton_keys and not _is_capturing()
        tuner.nargs = dict(zip(tuner.arg_names, args))
        try:
            self.configs = _by_label(tuner.prune_configs(keywords))
        finally:
            tuner.nargs = None
        if not self.configs:
            raise BadRequest("prune_configs_by leaves no configuration")
        tuner.check_names(self.configs.values(), keywords)
        for config in self.configs.values():
            if twice := ", ".join(config.all_kwargs().keys() & self.named.keys()):
                raise BadRequest(f"{twice}: given by the call, and by the configurations too")
        self._hook_inputs: dict[str, object] = {}  # of those that are planned
        self._built: tuple[dict[str, Launch], bool] | None = None

    def rivals(self) -> list[str]:
        """Those with the same hook as the first."""
        hooks = [_triton_hooks.identity(config.pre_hook) for config in self.configs.values()]
        return [label for label, hook in zip(self.configs, hooks) if hook == hooks[0]]

    def plan(self, label: str) -> Launch:
        self._hook_inputs[label] = _triton_hooks.run(self.configs[label], self.named)
        keywords = {**self.keywords, **self.configs[label].all_kwargs()}
        grid = keywords.pop("grid")
        keywords.pop("warmup", None)
        return Launch(self.tuner.fn, self.args, keywords, grid, driver.active.get_current_device())

    def name(self, first: Launch) -> object:
        """All that a stored answer depends on, beside the GPU and its driver."""
        memory = Memory(Use(name, view, "in") for name, view in first.views())
        return (
            ("triton", triton.__version__, triton._C.libtriton.get_cache_invalidating_env_vars()),
            (first.code, first.grid, stable(self.sizes), memory.outline()),
            [(label, bool(config.pre_hook)) for label, config in self.configs.items()],
            (self.rivals(), self.tuner.fields),
        )

    def _runnable(
        self, launches: dict[str, Launch], gpu: _cuda.Gpu, compiled: bool
    ) -> dict[str, Launch]:
        misfits = {label: launch.misfit(gpu) for label, launch in launches.items()}
        fitting = {label: each for label, each in launches.items() if not misfits[label]}
        if not fitting:
            raise TuneError(f"no configuration can run. The first: {next(iter(misfits.values()))}")
        broken = [label for label, each in launches.items() if isinstance(each.failure, TuneError)]
        if broken and compiled:
            warn(
                f"{self.tuner.title}: {len(broken)} configurations do not compile, and are left "
                f"out. Such as {broken[0]}: {misfits[broken[0]]}"
            )
        form = form_of(next(iter(fitting.values())))
        alike = {label: each for label, each in fitting.items() if form_of(each) == form}
        if unlike := [label for label in fitting if label not in alike]:
            warn(
                f"{self.tuner.title}: {len(unlike)} configurations take other arguments than the "
                f"first, and are left out, such as {unlike[0]}. Declare what they set tl.constexpr"
            )
        return alike

    def _hooked_alike(self, launches: dict[str, Launch]) -> dict[str, Launch]:
        inputs = self._hook_inputs
        wanted = inputs[next(iter(launches))]
        others = [each for each in self.configs if each not in inputs]
        if others := others + [each for each in launches if inputs[each] != wanted]:
            warn(
                f"{self.tuner.title}: {len(others)} configurations cannot be checked against the "
                f"first, as their pre_hook may prepare the tensors differently, and are left out, "
                f"such as {others[0]}. Give all the same pre_hook, which treats the tensors alike"
            )
        return {label: each for label, each in launches.items() if label not in others}

    def build(self, progress: Progress) -> tuple[dict[str, Launch], bool]:
        """The rivals, and whether any was new."""
        if not self._built:
            launches = {label: self.plan(label) for label in self.rivals()}
            self._built = launches, self.tuner.builds.complete(launches.values(), progress)
        return self._built

    def measure(self, gpu: _cuda.Gpu, progress: Progress, job: Job) -> Result:
        tuner, options = self.tuner, self.tuner.options
        launches, compiled = self.build(progress)
        with progress, ThreadPoolExecutor(1) as thread:
            launches = self._hooked_alike(self._runnable(launches, gpu, compiled))
            label, first = next(iter(launches.items()))
            if compiled:
                # Triton builds its launcher with a C compiler, once for all configurations.
                thread.submit(driver.active.launcher_cls, first.kernel.src, first.kernel.metadata)
            parcel = parcel_of(launches, self.sizes, tuner.fields)
            named = {**self.named, **self.configs[label].all_kwargs()}
            if self.resets:
                # Triton's own hook would also copy the tensors of restore_value.
                tuner.pre_hook(named, reset_only=not tuner.user_defined_pre_hook)
            try:
                # Images have no order that a search could learn from.
                result = job.run(parcel, progress, summary=False, exhaustive=not options.budget)
            except BadRequest as error:
                if isinstance(tuner.fields["verify"], Mapping):  # the caller's only part of it
                    raise
                raise TuneError(f"the daemon cannot take it: {error}") from None
            finally:
                if self.resets:
                    tuner.post_hook(named, exception=None)
        self._tell(result, label)
        return result

    def _tell(self, result: Result, reference: str) -> None:
        notes = list(result.get("warnings", ()))
        if wrong := [each for each in result.get("candidates", ()) if each["status"] in _WRONG]:
            notes.append(
                f"rejected {len(wrong)} of {len(self.configs)} configurations, checked against "
                f"{reference}. Such as {wrong[0]['parameters']['image']}: {wrong[0]['reason']}"
            )
        for note in notes:
            warn(f"{self.tuner.title}: {note}")

    def tuned(self) -> triton.Config | None:
        """None for a launch of no blocks."""
        tuner, started = self.tuner, time.monotonic()
        first = self.plan(next(iter(self.configs)))
        if 0 in first.grid:
            return None
        gpu = _cuda.Gpu(driver.active.get_current_device())
        stream = driver.active.get_current_stream(gpu.ordinal)
        with Progress(tuner.title) as progress:
            measure = functools.partial(self.measure, gpu, progress)
            build = functools.partial(self.build, progress)
            tuner.result, _ = recall(self.name(first), gpu, stream, tuner.options, measure, build)
        hashing().join()
        tuner.bench_time = time.monotonic() - started
        label = _best(tuner.result)
        if triton.knobs.autotuning.print:
            print(f"{tuner.title} at {self.sizes}: {label}, after {tuner.bench_time:.3f} s")
        return self.configs[label]


class Autotuner(triton.runtime.Autotuner):
    """`best_config` is that of the last call, and `result` the last one that a daemon gave."""

    def __init__(
        self,
        fn: Any,
        configs: Any,
        key: Sequence[str],
        fields: Mapping[str, Any],
        options: Options,
        restore_value: Sequence[str] | None,
        **usual: Any,
    ) -> None:
        if not isinstance(fn, triton.KernelInterface):
            raise BadRequest(f"a {type(fn).__name__} is no Triton kernel: put @triton.jit below")
        if isinstance(key, str) or not isinstance(key, Iterable):
            raise BadRequest(f"key is a list of the arguments' names, not {key!r}")
        configs = _configs_of(configs)
        super().__init__(fn, fn.arg_names, configs, list(key), restore_value=None, **usual)
        # For torch.compile, which reads this and tunes by itself. Triton's hooks would copy them.
        self.restore_value = list(restore_value or ())
        self.title, self.fields, self.options = self.base_fn.__name__, fields, options
        self.result: Result | None = None
        self.builds = Builds()
        self.triton_keys: set[Any] = set()  # of the calls so far
        for keyword in "reset_to_zero", "restore_value":
            if unknown := [name for name in getattr(self, keyword) if name not in self.arg_names]:
                raise BadRequest(f"{keyword}: {self.title} has no argument {unknown[0]}")

        while hasattr(fn, "values"):
            fn = fn.fn
        self._innermost = fn
        # Another constant is other code, which nothing has checked.
        constants = [each.name for each in getattr(fn, "params", ()) if each.is_constexpr]
        self._by_value = [name for name in self.arg_names if name in (*self.keys, *constants)]
        self._by_type = [name for name in self.arg_names if name not in constants]
        self._interpreted = triton.knobs.runtime.interpret
        self._keywords: dict[int, dict[str, Any]] = {}  # by the id() of a configuration in `cache`
        self._awaited: dict[Any, tuple[Awaited, dict[str, triton.Config]]] = {}  # as is `cache`
        self._lock, self._apology = threading.RLock(), Apology(self.title)

    def check_names(self, configs: Iterable[triton.Config], kwargs: Iterable[str]) -> None:
        if not isinstance(self._innermost, triton.JITFunction):
            return
        *_, backend, _ = self._innermost.device_caches[driver.active.get_current_device()]
        known = {*self.arg_names, *vars(backend.parse_options({})), "grid", "warmup"}
        for name in itertools.chain(kwargs, *(config.kwargs for config in configs)):
            if name not in known:
                near = "".join(f". Try {each}" for each in get_close_matches(name, known, 1))
                raise BadRequest(f"{name} is no argument of {self.title}, nor an option{near}")

    def run(self, *args: Any, **kwargs: Any) -> Any:
        if len(self.configs) == 1 or self._interpreted:
            return self._launch_first(args, kwargs)
        if not self.cache:
            hashing()  # while Triton's driver starts
        get = dict(zip(self.arg_names, args), **kwargs).get
        key = (
            driver.active.get_current_device(),
            *map(get, self._by_value),
            *[getattr(get(name), "dtype", None) for name in self._by_type],
        )
        if self._awaited:
            self._collect(key)
        if config := self.cache.get(key):
            try:
                return self._launch(config, self._keywords[id(config)], args, kwargs)
            except OutOfResources:
                pass  # Triton has compiled it anew for these arguments, and it no longer fits.
        with self._lock:
            return self._run_new(key, args, kwargs)

    def _keep(self, key: Any, config: triton.Config) -> None:
        self._keywords[id(config)], self.cache[key] = config.all_kwargs(), config

    def _collect(self, key: Any) -> None:
        awaited, configs = self._awaited.get(key, (None, {}))
        if awaited and (result := awaited.arrived()):
            self._awaited.pop(key, None)
            self.result = result
            self._keep(key, configs[_best(result)])

    def _launch(
        self,
        config: triton.Config,
        keywords: dict[str, Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        self.best_config = config
        if config.pre_hook:
            config.pre_hook({**dict(zip(self.arg_names, args)), **kwargs, **keywords})
        return self.fn.run(*args, **kwargs, **keywords)

    def _launch_first(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._launch(self.configs[0], self.configs[0].all_kwargs(), args, kwargs)
        except (KeyError, TypeError):
            self.check_names(self.configs[:1], kwargs)
            raise

    def _run_new(self, key: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if kwargs.get("warmup"):  # Its tensors may be mere types.
            return self._launch_first(args, kwargs)
        call = _Call(self, args, kwargs)
        winner, lasting = None, True
        try:
            winner = call.tuned()
            lasting = winner is not None
        except (BadRequest, TuneWarning):
            raise
        except Exception as error:
            lasting = not isinstance(error, Capturing)
            if isinstance(error, NotYet):
                self._awaited[key] = error.awaited, call.configs
            self._apology.make(error)
        choices = [winner] if winner else list(call.configs.values())
        if call.resets:
            self.pre_hook({**call.named, **choices[0].all_kwargs()}, reset_only=True)
        self.triton_keys.add(call.triton_key)
        for config in choices:
            try:
                launched = self._launch(config, config.all_kwargs(), args, kwargs)
            except MISFITS:
                if config is choices[-1]:
                    raise
                continue
            if lasting:
                self._keep(key, config)
            break
        return launched


def autotune(
    configs: Iterable[triton.Config] | Mapping[str, Any],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., object] | None = None,
    cache_results: bool = False,
    *,
    verify: Mapping[str, Any] | bool = True,
    options: Options | None = None,
) -> Callable[[Any], Autotuner]:
    """Decorates a triton.jit kernel, which then runs its fastest correct configuration.

    `configs` may be ranges: {"BLOCK": [128, 256], "num_stages": range(2, 5)}. The first
    configuration's output is the reference. `verify` is as in a request. The daemon times copies of
    the tensors, so `warmup`, `rep`, `do_bench` and `cache_results` have no effect, and only
    torch.compile needs `restore_value`.
    """
    # Triton flushes L2 before each timed launch, unless it times a graph.
    fields = {"verify": verify, "measure": {"cache": "warm" if use_cuda_graph else "cold"}}
    return functools.partial(
        Autotuner,
        configs=configs,
        key=key,
        fields=fields,
        options=options or Options(),
        prune_configs_by=prune_configs_by,
        reset_to_zero=reset_to_zero,
        restore_value=restore_value,
        pre_hook=pre_hook,
        post_hook=post_hook,
    )
