"""Each kind of argument, fill, image and check, through the whole service."""

import numpy as np
import pytest

from harness import KERNELS, Mode, buffer, by_block, compile_kernel, scalar, scripted, statuses

pytestmark = pytest.mark.usefixtures("both_drivers")

N = 1024
X = np.arange(N, dtype=np.float32)
RAMP = buffer("x", "in", fill={"ramp": [0, 1]})


def request_for(name, args, file="arguments.cu", **more):
    request = scripted(blocks=(64, 128), file=compile_kernel(file), args=args, **more)
    request["kernel"]["name"] = name
    return request


def expect(daemon, request, values, name="y", **check):
    path = daemon.site.path / f"{name}.npy"
    np.save(path, values)
    request["verify"] = {"args": [{"name": name, "expected": str(path), **check}]}
    return daemon.tune(request)


def all_ok(result):
    return set(statuses(result).values()) == {"ok"}


def copy_request(type, size, fill, count=N):
    args = [buffer("y", "out", type, count), buffer("x", "in", type, count, fill=fill)]
    return request_for("copy", [*args, scalar("bytes", count * size)])


@pytest.mark.parametrize("type", ["i8", "u16", "i32", "u64", "f16", "f32", "f64"])
def test_a_ramp_and_a_permutation_hold_their_values(daemon, type):
    dtype = np.dtype(f"{type[0]}{int(type[1:]) // 8}")
    request = copy_request(type, dtype.itemsize, {"ramp": [3, 1]}, 101)
    assert all_ok(expect(daemon, request, np.arange(3, 104).astype(dtype), rtol=0))
    request = copy_request(type, dtype.itemsize, {"permutation": True}, 101)
    assert all_ok(expect(daemon, request, np.arange(101).astype(dtype), unordered=True))
    request["verify"]["args"][0]["unordered"] = False
    daemon.tunectl("tune", daemon.site.write_request(request), status=1)


@pytest.mark.parametrize(("type", "size"), [("u8", 1), ("bf16", 2), ("i64", 8), ("f64", 8)])
def test_one_wrong_element_of_any_type_is_found(daemon, type, size):
    request = copy_request(type, size, {"uniform": [1, 9]}, 1001)
    request["kernel"]["name"] = "copy_flip"
    request["args"] += [scalar("at", 1001 * size - 1), scalar("mask", by_block({128: 16}))]
    assert statuses(daemon.tune(request)) == {64: "ok", 128: "wrong_result"}


def test_data_larger_than_a_chunk_arrives_whole(daemon):
    values = np.random.default_rng(1).integers(0, 2**32, 1_500_001, dtype=np.uint32)
    np.save(daemon.site.path / "x.npy", values)
    request = copy_request("u32", 4, {"file": str(daemon.site.path / "x.npy")}, len(values))
    assert all_ok(expect(daemon, request, values))


def test_every_scalar_type_arrives(daemon):
    values = {"i8": -8, "i16": -16, "i32": -32, "i64": -(2**40), "u8": 200, "u16": 60000}
    values |= {"u32": 2**32 - 1, "u64": 2**50, "f16": 1.5, "bf16": 1.5, "f32": 0.25, "f64": 0.1}
    args = [buffer("y", "out", "f64", 12), *(scalar(f"a{t}", v, t) for t, v in values.items())]
    wanted = np.array(list({**values, "f16": 0x3E00, "bf16": 0x3FC0}.values()), np.float64)
    assert all_ok(expect(daemon, request_for("scalars", args), wanted, rtol=0))


def test_a_struct_carries_pointers(daemon):
    fields = [scalar("n", "n"), buffer("y", "out"), scalar("scale", 3, "f32"), RAMP]
    request = request_for("by_struct", [{"name": "job", "type": "struct", "fields": fields}])
    assert all_ok(expect(daemon, request, 3 * X, "job.y"))


@pytest.mark.parametrize(
    ("second", "wanted"), [({"pointer": None}, X), ({"pointer": "x", "offset": 5}, 2 * X + 5)]
)
def test_a_pointer_may_be_null_or_into_another_buffer(daemon, second, wanted):
    args = [buffer("y", "out"), {**RAMP, "count": "n + 5"}, {"name": "b", **second}]
    assert all_ok(expect(daemon, request_for("add", [*args, scalar("n", "n")]), wanted))


def test_symbols_are_filled(daemon):
    symbols = [
        {"name": "factors", "type": "f32", "count": 4, "fill": {"ramp": [1, 1]}},
        {"name": "shift", "type": "f32", "count": 1, "fill": {"constant": 7}},
    ]
    request = request_for(
        "by_symbol", [buffer("y", "out"), RAMP, scalar("n", "n")], symbols=symbols
    )
    assert all_ok(expect(daemon, request, (X % 4 + 1) * X + 7))


def test_48_kib_of_dynamic_shared_memory_beside_static_opts_in(daemon):
    args = [buffer("y", "out"), RAMP, scalar("n", "n"), scalar("bytes", 49152)]
    request = request_for("staged", args)
    request["launch"] |= {"shared": 49152, "carveout": "auto"}
    assert {c["status"] for c in expect(daemon, request, X)["candidates"]} == {"ok"}


def test_launch_bounds_prune(daemon):
    request = request_for("bounded", [buffer("y", "out"), RAMP, scalar("n", "n")])
    request["parameters"]["block"] = [64, 128, 256]
    assert statuses(daemon.tune(request)) == {64: "ok", 128: "ok", 256: "unlaunchable"}


def test_a_cooperative_grid_must_be_resident(daemon):
    args = [buffer("y", "out"), buffer("scratch", "out"), RAMP, scalar("n", "n")]
    request = request_for("cooperative", args, "cooperative.cu")
    grid = "sm_count * (4 if block == 64 else 64)"
    request["launch"] = {"block": ["block"], "grid": [grid], "cooperative": True}
    assert statuses(expect(daemon, request, X[::-1])) == {64: "ok", 128: "unlaunchable"}


@pytest.mark.parametrize("kind", ["cubin", "fatbin", "ptx", "c"])
def test_the_same_kernel_tunes_from_each_image_and_then_from_the_store(daemon, kind):
    request = scripted(ns=by_block({128: 10000}, 40000), file=compile_kernel("scripted.cu", kind))
    first = daemon.tune(request)
    assert first["best"]["parameters"] == {"block": 128} and not first["cached"]
    assert first["best"]["registers"] > 0
    again = daemon.restart().tune(request)
    assert again["cached"] and again["best"] == first["best"]


def test_a_parameter_chooses_among_prebuilt_images(daemon):
    images = [
        {"file": str(compile_kernel("scripted.cu", options=[f"-DNS={ns}"])), "label": f"i{block}"}
        | {"block": [block]}
        for ns, block in ((50000, 64), (10000, 128))
    ]
    request = scripted(kernel={"images": images, "name": "by_macro"}, parameters={})
    request |= {"baseline": {"image": "i64"}, "args": request["args"][:3], "launch": {"grid": [4]}}
    best = daemon.tune(request)["best"]
    assert (best["parameters"], best["block"]) == ({"image": "i128"}, [128, 1, 1])


def test_a_register_cap_is_a_parameter(daemon):
    request = scripted(blocks=(64,), file=KERNELS / "scripted.cu")
    request["kernel"]["max_registers"] = "cap"
    request["parameters"]["cap"] = [24, 64]
    request["baseline"]["cap"] = 64
    rows = daemon.tune(request)["candidates"]
    assert len(rows) == 2 and all(0 < c["registers"] <= c["parameters"]["cap"] for c in rows)


@pytest.mark.parametrize(
    ("mode", "check"),
    [
        (Mode.REVERSED, {"unordered": True}),
        (Mode.HALF, {"first": 3, "count": 490}),
        (Mode.OFFSET, {"atol": 0.02}),
    ],
)
def test_a_check_can_be_narrowed(daemon, mode, check):
    modes = by_block({64: mode, 128: Mode.NOTHING})
    request = scripted(blocks=(32, 64, 128), mode=modes, amount=0.01, n=1000)
    assert statuses(daemon.tune(request))[64] == "wrong_result"
    request["verify"] = {"args": [{"name": "y", **check}]}
    assert statuses(daemon.tune(request)) == {32: "ok", 64: "ok", 128: "wrong_result"}


def test_with_an_expected_output_the_baseline_may_be_the_wrong_one(daemon):
    request = scripted(blocks=(32, 64), mode=by_block({32: Mode.ONE_WRONG}))
    request["args"][1] = RAMP
    result = expect(daemon, request, 2 * X + 1)
    assert statuses(result) == {32: "wrong_result", 64: "ok"}
    assert result["best"]["parameters"] == {"block": 64}
    assert any("baseline does not give the expected" in text for text in result["warnings"])


def test_a_check_that_is_off_shows(daemon):
    result = daemon.tune(scripted(mode=by_block({64: Mode.HALF}), verify=False))
    assert all_ok(result) and result["verified"] is False
    assert any("check is off" in warning for warning in result["warnings"])
    assert daemon.json("list")[0]["verified"] is False
