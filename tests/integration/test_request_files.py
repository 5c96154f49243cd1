"""Requests as people save and type them, through `tunectl request` and `tunectl space`."""

import gzip
import itertools
import json
import random

import numpy as np
import pytest

from harness import WORKLOADS, buffer, rounds, scalar

PLAIN = {
    "kernel": {"file": "noyau é.cu", "name": "k"},
    "description": "a // b, /* c */ # d ,]",
    "problem": {"n": 8},
    "parameters": {"block": [32, 64]},
    "launch": {"block": ["block"], "grid": ["n // block + 1"]},
    "args": [buffer("y", "out"), scalar("n", "n")],
    "baseline": {"block": 32},
}
TEXT = json.dumps(PLAIN, indent=2, ensure_ascii=False)


@pytest.fixture(autouse=True)
def kernel(site):
    return site.write("noyau é.cu", "__global__ void k(float *y, int n) {}\n")


def refusal(site, content, *flags):
    path = (
        site.write_request(content) if isinstance(content, dict) else site.write("r.json", content)
    )
    return site.tunectl("request", path, *flags, status=2).stderr


SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "windows-1252": TEXT.encode("cp1252"),
    "utf-8 with a latin-1 comment": b"// caf\xe9\n" + TEXT.encode(),
    "both on one line": TEXT.encode().replace(b'.cu",', b'.cu", /* d\xe9j\xe0 */'),
    "a mark and a latin-1 comment": TEXT.encode("utf-8-sig") + b" # \xa9",
    "windows-1252 with a utf-8 comment": "// café\n".encode() + TEXT.encode("cp1252"),
    "comments": "# a\r/* b\n */" + TEXT.replace("\n", ' // it\'s "c"\n'),
    "trailing commas": TEXT.replace("64\n", "64, // last\n").replace("32\n", "32,\n"),
    "no-break spaces": TEXT.replace("  ", "\u00a0"),
    "floats": TEXT.replace('"n": 8', '"n": 8.0').replace("64", "6.4e1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_request_reads_the_same_however_it_was_saved(site, form):
    assert site.json("request", site.write("ma requête.json", SAVED[form])) == PLAIN


def test_a_request_comes_from_standard_input(site):
    assert site.json("request", "-", input=TEXT) == PLAIN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('/* a\n b */ {\n"a": 1\n"b": 2}', "line 4"),
        ('{"a": 1,\n "a": 2}', "duplicate object key"),
        ("{'a': 1}", "double quotes"),
        ('{"a": [,]}', "line 1"),
        ('{"a": "C:\\kernels"}', "write / for a backslash"),
        ("{} /* open", "line 1"),
        ("[" * 100000, "depth"),
        (" // nothing\n", "is empty"),
        (b"\x7fELF\0\0\0\0", "not text"),
        ("[]", "a JSON object"),
        (b"{\n// \x81\n}", "line 2 is not text in UTF-8 or Windows-1252"),
        ("{\n\n}".encode("utf-16") + b"\0", "line 3 is not text in UTF-16"),
    ],
    ids=range(12),
)
def test_bad_syntax_is_refused_with_its_place(site, content, message):
    assert message in refusal(site, content)


def test_a_missing_kernel_is_named_but_space_does_not_need_it(site, kernel):
    kernel.unlink()
    assert f"cannot read {kernel}" in refusal(site, PLAIN)
    assert site.json("space", site.write_request(PLAIN)) == {"combinations": 2}


def test_a_windows_path_is_understood(site):
    site.write("src/k.cu", "//\n")
    request = {**PLAIN, "kernel": {"file": "src\\k.cu", "name": "k"}}
    assert site.json("request", site.write_request(request))["kernel"]["file"] == "src/k.cu"


def test_numbers_that_json_readers_choke_on_are_kept(site):
    args = [buffer("y", "out"), scalar("a", 2**64 - 1, "u64"), scalar("b", -np.inf, "f32")]
    read = site.json("request", site.write_request({**PLAIN, "args": args}))["args"]
    assert [arg["value"] for arg in read[1:]] == [str(2**64 - 1), "-inf"]


def test_set_changes_only_a_problem_value_that_exists(site):
    path = site.write_request(PLAIN)
    assert site.json("request", path, "--set", "n=1e6")["problem"] == {"n": 1000000}
    assert 'no problem value "N"; did you mean "n"' in refusal(site, PLAIN, "--set", "N=1")
    assert "an integer is needed" in refusal(site, PLAIN, "--set", "n=1.5")


def test_flags_add_to_the_request(site):
    flags = ["-Iinc", "-D", "T=long long", "--option=-O3", "--cold", "--no-verify"]
    request = site.json("request", site.write_request(PLAIN), *flags)
    assert request["kernel"]["include_dirs"] == [str(site.path / "inc")]
    assert request["kernel"]["defines"] == {"T": "'long long'"}
    assert request["kernel"]["options"] == ["-O3"]
    assert (request["measure"], request["verify"]) == ({"cache": "cold"}, False)


def test_flags_alone_describe_a_simple_kernel(site, kernel):
    specs = ["y:f32[min(n, 9)]:inout=0..2", "a:f32=0.5", "n:i32", "p:null", "v:i32x2=1,2"]
    flags = [word for spec in specs for word in ("--arg", spec)]
    assert site.json("request", kernel, "--kernel", "k", "--n", "1e6", *flags) == {
        "kernel": {"file": kernel.name, "name": "k"},
        "problem": {"n": 1000000},
        "parameters": {"block": {"from": 32, "to": 1024, "step": 32}},
        "launch": {"block": ["block"], "grid": ["ceil_div(n, block)"]},
        "args": [
            buffer("y", "inout", count="min(n, 9)", fill={"uniform": [0, 2]}),
            scalar("a", 0.5, "f32"),
            scalar("n", "n"),
            {"name": "p", "pointer": None},
            scalar("v", [1, 2], "i32x2"),
        ],
        "baseline": {"block": 256},
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "a kernel's file, not a request"),
        (["--n", "8"], "--kernel"),
        (["--kernel", "k"], "give --n"),
        (["--kernel", "k", "--n", "8", "--arg", "y:f32[n"], "NAME:TYPE[COUNT]:ACCESS"),
        (["--kernel", "k", "--n", "8", "--param", "x"], "--param takes NAME=VALUE"),
        (["--kernel"], "--kernel needs a value"),
    ],
)
def test_incomplete_flags_say_what_is_missing(site, kernel, flags, message):
    assert message in site.tunectl("request", kernel, *flags, status=2).stderr


@pytest.mark.parametrize("saved", ["r.json", "sub/r.json", "other/r.json", None])
def test_a_printed_request_finds_its_kernel_from_where_it_is_saved(site, saved):
    """Without a file to go by, it is for the working folder."""
    site.write("sub/k.cu", "//\n")
    flags = ["request", "sub/k.cu", "--kernel", "k", "--n", "8", "--arg", "y:f32[n]:out"]
    path = site.write(saved or "r.json", "" if saved else site.tunectl(*flags).stdout)
    if saved:
        with path.open("w") as file:
            site.tunectl(*flags, stdout=file)
    wanted = {"sub/r.json": "k.cu", "other/r.json": str(site.path / "sub/k.cu")}
    assert site.json("request", path)["kernel"]["file"] == wanted.get(saved, "sub/k.cu")


def test_every_path_moves_with_a_request_and_no_label_does(site):
    for name in "a.cu", "b.cu", "x.bin":
        site.write(f"sub/{name}", "//" * 16)

    def request(folder, **label):
        images = [{"file": f"{folder}a.cu", **label}, {"file": f"{folder}b.cu", "label": "file"}]
        options = [f"-I{folder}i", "-O3", "-isystem", f"{folder}j", f"--include-path={folder}k"]
        kernel = {"name": "k", "images": images, "options": [*options, "-I/usr"]}
        kernel |= {"include_dirs": f"{folder}l", "defines": {"file": "'m'"}}
        data = buffer("y", "inout", fill={"file": f"{folder}x.bin"})
        return {
            **PLAIN,
            "kernel": kernel,
            "args": [{"name": "s", "fields": [data]}],
            "symbols": [data],
            "baseline": {"block": 32, "image": "a.cu"},
            "verify": {"args": [{"name": "y", "expected": f"{folder}x.bin"}]},
        }

    source = site.write_request(request(""), "sub/r.json")
    assert f"relative to {source.parent}" in site.tunectl("request", source).stderr
    with (site.path / "r.json").open("w") as file:
        site.tunectl("request", source, stdout=file)
    assert site.json("request", "r.json") == request("sub/", label="a.cu")


def test_the_check_stays_off_whatever_follows_no_verify(site):
    path = site.write_request({**PLAIN, "verify": False})
    assert site.json("request", path, "--rtol", "0.5")["verify"] == {"rtol": "0.5"}
    assert site.json("request", path, "--no-verify", "--rtol", "0.5")["verify"] is False


def with_data(name, **more):
    return {**PLAIN, "args": [{"name": "x", "fill": {"file": name}, **more}]}


def test_a_data_file_gives_the_type_and_the_count(site):
    np.save(site.path / "x.npy", np.zeros((3, 5), np.complex64))
    site.write("x.bin", bytes(24))
    for request, wanted in [
        (with_data("x.npy"), ("f32x2", 15)),
        (with_data("x.bin", type="i16"), ("i16", 12)),
    ]:
        (arg,) = site.json("request", site.write_request(request))["args"]
        assert (arg["type"], arg["count"]) == wanted


@pytest.mark.parametrize(
    ("name", "content", "more", "message"),
    [
        ("x.txt", "x\n1.0\n", {}, 'line 1: "x" is not a number'),
        ("x.csv", "1,5;2,5\n", {}, 'line 1: "1,5" is not a number'),
        ("x.csv", "1,5\n2,5\n", {}, "may be one number or two"),
        ("x.csv", "1,50E-03\n2,25E+02\n", {}, "may be one number or two"),
        ("x.json", "[1.5, 2.5, 3.5, 4.5]", {}, '"[1.5" is not a number'),
        ("x.mtx", "%%MatrixMarket matrix array real\n2 1\n1.5\n2.5\n", {}, "is not a number"),
        ("x.csv", '"1,234.5",2.0\n', {}, '"1,234.5" is not a number'),
        ("x.csv", "1.0,2.0\n#N/A,2.0\n", {}, 'line 2: "#N/A" is not a number'),
        ("x.csv", "1.0,2.0\n1.0,\n", {}, "line 2: it has 1 values, and the first row 2"),
        ("x.csv", ",2.0\n1.0,2.0\n", {}, "line 1: a value is missing"),
        ("x.csv", "1.0,2.0\n1.0,,2.0\n", {}, "line 2: a value is missing"),
        ("x.dat", "1.0\n" * 8, {"count": 7}, "text with 8 numbers, but x has 7"),
        ("x.dat", "1.00000\n" * 4, {"count": 8}, "text with 4 numbers, but x has 8"),
        ("x.txt", "1\n2.5\n", {"type": "i32"}, "line 2: 2.5 does not fit i32"),
        ("x.txt", "1\n70000\n", {"type": "i16"}, "line 2: 70000 does not fit i16"),
        ("x.txt", "1\n2\n", {"type": "u8"}, "2 for its numbers, or 4 for its bytes"),
        ("x.txt", "1\n300\n", {"type": "u8"}, "count 6. As numbers: line 2: 300 does not fit u8"),
        ("x.csv", "x,y\n1,2\n3,4\n", {"type": "f8e4m3"}, 'line 1: "x" is not a number'),
        ("x.txt", "True\nFalse\n", {"type": "bool"}, '"True" is not a number'),
        ("x.dat", "# x\n1.5\n2.25", {"count": 3}, "text with 2 numbers, but x has 3"),
        ("x.dat", "\ufeff1.5 2.5 3.525".encode(), {"count": 4}, "text with 3 numbers, but x has 4"),
        ("x.dat", "0xabcdf\n0xfdcba\n", {"type": "u32", "count": 4}, "text with 2 numbers"),
        ("x.txt.gz", gzip.compress(b"1.0\n2.0\n", mtime=0), {}, "gunzip"),
        ("y[i] = i", "", {"count": 8}, 'starts with "x[i] ="'),
        ("x[i] = 1 % (3 - i)", "", {"count": 8}, "element 3"),
    ],
)
def test_numbers_that_are_in_doubt_are_refused(site, name, content, more, message):
    site.write(name, content)
    assert message in refusal(site, with_data(name, **{"type": "f32", **more}))


@pytest.mark.parametrize(
    ("content", "type", "count"),
    [
        ("AAAA" * 8, "f32", 8),
        ("0000" * 8, "i32", 8),
        ("a b\n", "u8", 4),
        ("x,y\n1,2\n3,4\n", "u8", 12),
        ("3.1415926535\n", "u8", 13),
        (np.random.default_rng(58).uniform(0, 1, 16).astype("f2").tobytes(), "f16", 16),
        *((np.full(16, value, "f2").tobytes(), "f16", 16) for value in (0.1, 0.63, 0.9)),
        (np.array([0xFEFF, 48, 49, 10], "u4").tobytes(), "u32", 4),
    ],
)
def test_raw_elements_may_be_printable(site, content, type, count):
    site.write("x.bin", content)
    (arg,) = site.json("request", site.write_request(with_data("x.bin", type=type)))["args"]
    assert arg["count"] == count


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("1 2 3 4 5 6 7 8 9 10", 10),  # as ndarray.tofile() writes it
        ("1.0 2.0 3.000000", 3),
        ("1.5,nan,inf,2.250000", 4),
        ("1e-3,2e-3\n", 2),
        ("# a heading that is longer than all of its data\n1.0\n2.0\n", 2),
        ("1.0\r\n2.0\r\n3.0\r\n".encode("utf-16"), 3),
    ],
)
def test_numbers_are_known_as_text_under_any_name(site, content, count):
    site.write("x.dat", content)
    (arg,) = site.json("request", site.write_request(with_data("x.dat", type="f32")))["args"]
    assert arg["count"] == count


def save_bytes_as(site, descr):
    """As ml_dtypes saves its types of one byte."""
    with (site.path / "x.npy").open("wb") as file:
        header = {"descr": descr, "fortran_order": False, "shape": (8,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(8))


@pytest.mark.parametrize(
    ("descr", "given", "wanted"),
    [
        ("<V1", {}, "f8e4m3"),
        ("<f1", {}, "f8e5m2"),
        ("|u1", {}, "u8"),
        ("|u1", {"type": "f8e4m3"}, "f8e4m3"),
        ("|u1", {"type": "f8e5m2"}, "f8e5m2"),
    ],
)
def test_an_8_bit_float_comes_as_ml_dtypes_saves_it_or_as_its_bits(site, descr, given, wanted):
    save_bytes_as(site, descr)
    (arg,) = site.json("request", site.write_request(with_data("x.npy", **given)))["args"]
    assert (arg["type"], arg["count"]) == (wanted, 8)


def test_one_8_bit_float_does_not_pass_for_the_other(site):
    save_bytes_as(site, "<f1")
    message = refusal(site, with_data("x.npy", type="f8e4m3"))
    assert "holds f8e5m2 (dtype <f1), but x is f8e4m3" in message


@pytest.mark.parametrize(
    ("array", "cut", "message"),
    [
        (np.zeros(8), None, "holds f64 (dtype <f8), but x is f32"),
        (np.zeros(9, "f4"), None, "holds 9 values, but x has 8"),
        (np.zeros((2, 4), "f4", order="F"), None, "Fortran order"),
        (np.zeros(8, "f4,f4"), None, "a record"),
        (np.zeros(8, "f4"), -1, "promises 32 bytes of data, but 31 follow"),
        (np.zeros(8, "f4"), 40, "cut short"),
        (np.zeros(8, "f4"), 3, "not an .npy file"),
    ],
)
def test_data_that_does_not_fit_its_buffer_is_refused(site, array, cut, message):
    path = site.path / "x.npy"
    np.save(path, array)
    path.write_bytes(path.read_bytes()[:cut])
    assert message in refusal(site, with_data("x.npy", type="f32", count="n"))


def test_space_asks_for_sm_count_only_where_the_count_depends_on_it(site):
    assert site.json("space", WORKLOADS / "histogram.json") == {"combinations": 100}
    path = site.write_request({"parameters": {"blocks": {"from": 1, "to": "2 * sm_count"}}})
    assert "--sm-count" in site.tunectl("space", path, status=2).stderr
    assert site.json("space", path, "--sm-count", 10) == {"combinations": 20}


def test_space_shows_the_parameters(site):
    text = site.tunectl("space", WORKLOADS / "stencil.json").stdout
    assert "8 16 32 64 128 256 512" in text
    assert "29 of 42 combinations" in text


def random_expression(draw, depth):
    if depth == 0 or draw.random() < 0.15:
        return draw.choice(["a", "b", "c", "a", "b", "2", "-3", "7"])
    parts = [random_expression(draw, depth - 1) for _ in range(3)]
    forms = (
        "{} + {};{} - {};{} * {};{} // 3;{} % -4;({}) ** 2;{} << 1;{} >> 1;{} & {};{} | {};{} ^ {}"
    )
    forms += (
        ";{} < {};{} <= {} != {};{} and {};{} or {};(not {});({} if ({}) else {});min({}, {});~{}"
    )
    text = draw.choice(forms.split(";")).format(*parts)
    return f"({text})" if draw.random() < 0.5 or ">>" in text or "<<" in text else text


def test_random_constraints_count_as_they_do_in_python(site):
    draw, values = random.Random(1), range(-4, 5)
    for _ in range(rounds(2000, 40)):
        texts = [random_expression(draw, 3) for _ in range(2)]
        test = eval(f"lambda a, b, c: bool(({texts[0]}) and ({texts[1]}))")
        wanted = sum(itertools.starmap(test, itertools.product(values, repeat=3)))
        request = {"parameters": dict.fromkeys("abc", list(values)), "constraints": texts}
        assert site.json("space", "-", input=json.dumps(request))["combinations"] == wanted, texts
