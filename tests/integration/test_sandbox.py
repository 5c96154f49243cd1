"""What compilers, runners and workers can reach, on kernels with and without each mechanism."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (
    ALICE,
    BOB,
    BUILD,
    KERNELS,
    TUNECTL,
    TUNED,
    VarlinkError,
    buffer,
    scalar,
    scripted,
    statuses,
)

CONFINED = BUILD / "tests/unit/build/confined"
WITHOUT = BUILD / "tests/unit/build/without"
SECRET = "confidential_figures"


class Confined:
    """A process that has confined itself, and tries what it is asked to."""

    def __init__(self, site, lacking, *arguments):
        command = [WITHOUT, lacking, CONFINED, *arguments]
        self.process = site.spawn(command, stdin=subprocess.PIPE)
        self.mechanism = self.process.stdout.readline().strip()

    def can(self, action, path):
        print(action, path, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer in ("yes\n", "no\n")
        return answer == "yes\n"


@pytest.fixture(params=["nothing", "landlock"])
def lacking(request):
    return request.param


def child(site, lacking, own="-"):
    """Its store lies among other files, as one in /tmp or a home folder does."""
    flags = ["--store", site.path / "store.db", "--cache", site.path / "cache"]
    process = Confined(site, lacking, "child", own, *flags)
    if process.mechanism == "none":
        pytest.skip("this kernel has no means to hide a file")
    assert process.mechanism in ("landlock", "namespace")
    return process


def test_a_child_cannot_reach_the_store_by_any_name(site, lacking):
    store = site.write("store.db", SECRET)
    (site.path / "link").symlink_to(store)
    (site.path / "loop").symlink_to(site.path)
    process = child(site, lacking)
    journals = [site.write(f"store.db{end}", SECRET) for end in ("-wal", "-shm", "-journal")]
    with store.open() as held:
        others = ["store.db", "link", "loop/store.db", f"/proc/self/root{store}"]
        others += [f"/proc/{os.getpid()}/fd/{held.fileno()}", f"/proc/{os.getpid()}/root{store}"]
        for path in [store, *journals, *others]:
            assert not process.can("read", path), path
        for path in [store, *journals, *others]:
            for action in ("write", "truncate"):
                process.can(action, path)
    for path in [store, *journals]:
        process.can("remove", path)
        assert path.read_text() == SECRET


def test_a_child_keeps_every_other_file(site, lacking):
    site.write("store.db", SECRET)
    beside, below = site.write("libcuda.so", "x"), site.write("lib/libcuda.so", "x")
    process = child(site, lacking)
    for path in (beside, below, "/dev/zero", "/proc/self/status", "/proc/meminfo"):
        assert process.can("read", path), path
    assert process.can("write", site.path / "lib/jit-cache")
    assert (site.path / "lib/jit-cache").exists()
    assert process.can("listen", site.path / "lib/socket")


def test_a_runner_has_only_its_own_users_cache(site, lacking):
    other = site.write("cache/2/entry", SECRET)
    own = site.path / "cache/1"
    runner, worker = child(site, lacking, own), child(site, lacking)
    assert runner.can("write", own / "entry") and (own / "entry").exists()
    assert runner.can("read", own / "entry") and not worker.can("read", own / "entry")
    assert not runner.can("read", other) and not runner.can("read", own / "../2/entry")
    assert not runner.can("write", other.parent / "planted")


@pytest.mark.parametrize("lacking", ["nothing", "landlock", "landlock,namespaces"])
def test_a_child_reaches_no_socket(site, lacking):
    folder = site.write("run/file", "").parent
    with socket.socket(socket.AF_UNIX) as stream:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams:
            stream.bind(str(folder / "stream"))
            stream.listen()
            datagrams.bind(str(folder / "datagrams"))
            process = Confined(site, lacking, "child", "-")
            assert not process.can("connect", folder / "stream")
            assert not process.can("send", folder / "datagrams")
            assert not process.can("network", "-")
            for_mps = Confined(site, lacking, "child", "-", "--allow-mps")
            assert for_mps.can("connect", folder / "stream")


def test_a_child_cannot_look_into_its_parent(site, lacking):
    assert not child(site, lacking).can("open", f"/proc/{os.getpid()}/mem")


def test_a_compiler_reads_only_headers_and_changes_nothing(site, lacking):
    header, private = site.write("include/a.h", "x"), site.write("private.h", SECRET)
    (header.parent / "link.h").symlink_to(private)
    process = Confined(site, lacking, "compiler", header.parent)
    assert process.can("read", header) == (process.mechanism == "landlock")
    for path in (private, header.parent / "link.h", "/proc/self/environ"):
        assert not process.can("read", path), path
    for action in ("write", "truncate", "remove"):
        assert not process.can(action, header) and not process.can(action, private)
    assert not process.can("write", header.parent / "new")
    assert not process.can("listen", site.path / "socket") and not process.can("network", "-")
    assert not process.can("run", CONFINED)


def test_a_compiler_that_cannot_be_confined_refuses(site):
    process = Confined(site, "landlock,seccomp", "compiler", site.path)
    assert "neither Landlock nor seccomp" in process.mechanism


def daemon_without(site, lacking):
    daemon = site.daemon(start=False)
    script = site.write("tuned-without", f'#!/bin/sh\nexec "{WITHOUT}" {lacking} "{TUNED}" "$@"\n')
    script.chmod(0o755)
    return daemon.start(executable=script)


def from_source(site, prelude="", **kernel):
    source = site.write("kernel.cu", prelude + (KERNELS / "scripted.cu").read_text())
    request = scripted(file=source, blocks=(32, 64))
    request["kernel"].update(kernel)
    return request


@pytest.mark.root
def test_a_source_cannot_make_the_service_read_a_private_file(site, lacking):
    daemon = daemon_without(site, lacking)
    private = site.write("private.h", f"#error {SECRET}\n")
    private.chmod(0o600)
    for path in (private, daemon.db, f"../../../../../..{private}"):
        with pytest.raises(VarlinkError) as refusal:
            daemon.tune_raw(from_source(site, f'#include "{path}"\n'), uid=ALICE)
        assert "open source file" in str(refusal.value)
        assert SECRET not in str(refusal.value) and "SQLite" not in str(refusal.value)


@pytest.mark.root
def test_an_option_cannot_make_the_service_write_a_file(site, daemon):
    target = site.write("out/old", "").with_name("times.csv")
    with pytest.raises(VarlinkError, match="not among those allowed"):
        daemon.tune_raw(from_source(site, options=[f"--time={target}"]), uid=ALICE)
    assert not target.exists()


@pytest.mark.root
def test_a_confined_service_tunes_source_with_the_toolkits_headers(site, lacking):
    daemon = daemon_without(site, lacking)
    result = daemon.tune_raw(from_source(site, "#include <cuda_fp16.h>\n"), uid=ALICE)
    assert statuses(result) == {32: "ok", 64: "ok"}


@pytest.mark.root
def test_without_a_sandbox_other_users_compile_on_their_own_side(site):
    daemon = daemon_without(site, "landlock,seccomp")
    request = from_source(site)
    assert daemon.call("Status", uid=ALICE)["status"]["sandbox"]["compile"] == "client"
    with pytest.raises(VarlinkError, match="neither Landlock nor seccomp"):
        daemon.tune_raw(request, uid=ALICE)
    assert daemon.tune(request, uid=ALICE)["verified"]
    assert daemon.tune_raw(request)["verified"]


@pytest.mark.root
def test_users_share_no_compiled_variant(site, daemon):
    for uid in (ALICE, BOB):
        daemon.tune_raw(from_source(site), uid=uid)
    folders = sorted(Path(f"{daemon.db}.cache").iterdir())
    assert [len(list(folder.iterdir())) for folder in folders] == [1, 1]


def test_without_landlock_nested_toolkit_headers_still_compile(site):
    request = from_source(site, "#include <cuda/std/type_traits>\n", compiler="nvrtc")
    command = [TUNECTL, "tune", site.write_request(request), "--dry-run", "--arch=sm_90", "--json"]
    done = site.run([WITHOUT, "landlock", *command])
    assert set(statuses(json.loads(done.stdout)).values()) == {"launchable"}


@pytest.mark.gpu
def test_cuda_works_under_each_confinement(site, lacking):
    source = site.write("k.cu", 'extern "C" __global__ void k(int *y, int n) { *y = n; }')
    request = scripted(file=source, args=[buffer("y", "out", "i32", 1), scalar("n", "n")])
    request["kernel"]["name"] = "k"
    assert daemon_without(site, lacking).tune(request)["verified"]
