"""gpu-tuned as its users get it: from `meson install`, from a git URL, and as Debian packages."""

import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import ALICE, BUILD, FAKE_CUDA, KERNELS, ROOT, compile_kernel, scripted, wait_for
from harness.machine import Machine, fake_driver_variables
from harness.programs import record_and_run

CONSUMER = ROOT / "tests" / "consumer"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' '.join(missing)}")


def use_the_library_and_the_python_package(site, run, python, env):
    """Builds and runs tests/consumer, against a daemon that `env` leads to."""
    image, folder = shutil.copy(compile_kernel("arguments.cu"), site.path), site.path / "consumer"
    shutil.copytree(CONSUMER, folder)
    run(["cmake", "-S", folder, "-B", folder / "build"], env=env)
    run(["cmake", "--build", folder / "build"], env=env)
    assert run([folder / "build/consumer", image], env=env).stdout == "tuned 128\n"
    assert run([python, folder / "consumer.py", image], env=env).stdout == "tuned 128\n"


@needs("meson")
def test_meson_install_keeps_everything_under_its_prefix(site):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    prefix = next(option["value"] for option in options if option["name"] == "prefix")
    stage = site.path / "stage"
    site.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage])
    home = stage / prefix.lstrip("/")
    files = [path for path in stage.rglob("*") if not path.is_dir()]
    assert [path for path in files if home not in path.parents] == []
    assert [path for path in files if "cuda" in path.name or "nvidia" in path.name] == []
    assert not list(home.glob("*bin/tuned"))

    request = site.write_request(scripted())
    done = site.run([home / "bin/tunectl", "--local", "tune", request, "--json"])
    assert json.loads(done.stdout)["verified"]
    record_and_run(site, site.run, [home / "bin/tunectl", "--local"], {})


@needs("git")
def test_pip_installs_the_python_package_from_a_git_url(site, daemon):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    url, target = f"git+{ROOT.as_uri()}#subdirectory=python", site.path / "packages"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    site.run([*pip, "--no-deps", "--target", target, url])
    env = {"PYTHONPATH": target, "GPU_TUNED_SOCKET": daemon.socket}
    script = [sys.executable, CONSUMER / "consumer.py", compile_kernel("arguments.cu")]
    assert site.run(script, env=env).stdout == "tuned 128\n"


@pytest.fixture
def packages(tmp_path_factory):
    """The folder of the packages, built once for all test processes."""
    if not shutil.which("dh"):
        pytest.skip("needs debhelper")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "packages"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            subprocess.run([ROOT / "scripts/package", folder], check=True)
    return folder


@needs("lintian")
def test_the_packages_are_clean_under_lintian(site, packages):
    lintian = ["lintian", "--allow-root", "--fail-on", "error,warning"]
    site.run([*lintian, *packages.glob("*.changes")])


def contents(site, package):
    listing = site.run(["dpkg-deb", "--contents", package]).stdout.splitlines()
    paths = [line.split()[5] for line in listing if not line.startswith("d")]
    return {path.removeprefix("./").removeprefix("usr/") for path in paths}


def test_the_packages_share_no_file_with_red_hats_tuned(site, packages):
    if site.run(["apt-get", "download", "tuned"], status=None).returncode != 0:
        pytest.skip("apt does not offer tuned")
    theirs = contents(site, next(site.path.glob("tuned_*.deb")))
    assert "sbin/tuned" in theirs
    for package in packages.glob("*.deb"):
        assert contents(site, package) & theirs == set()


@pytest.fixture
def machine(site):
    machine = Machine(site)
    yield machine
    machine.halt()


def own_files(machine):
    find = ["find", "/etc", "/usr/bin", "/usr/include", "/usr/lib", "/usr/libexec", "/var/lib"]
    names = ["-name", "*gpu?tuned*", "-o", "-name", "*libtune*", "-o", "-name", "tune[.c]*"]
    return set(machine.run([*find, "-xdev", *names]).stdout.splitlines())


def as_user(user):
    return ["setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--no-new-privs"]


@pytest.mark.root
@needs("unshare", "nsenter", "cmake", "systemd-socket-activate")
def test_the_packages_install_serve_other_users_and_purge(site, packages, machine):
    names = ["gpu-tuned", "libtune0", "libtune-dev", "python3-gpu-tuned"]
    machine.run(["dpkg", "--purge", *names])
    before = own_files(machine)
    machine.run(["dpkg", "--install", *(shutil.copy(p, site.path) for p in packages.glob("*.deb"))])
    assert machine.run(["systemctl", "is-enabled", "gpu-tuned.socket"]).stdout == "enabled\n"

    # What systemd would do with the two units.
    driver = shutil.copytree(BUILD / "tests/fake-cuda", site.path / "driver")
    machine.run(["install", "-d", "-m700", "-ogpu-tuned", "-ggpu-tuned", "/var/lib/gpu-tuned"])
    activate = ["systemd-socket-activate", "--listen", "/run/gpu-tuned/socket"]
    activate += [f"-E{name}={to}" for name, to in fake_driver_variables(site, driver).items()]
    service = [*as_user("gpu-tuned"), "/usr/libexec/gpu-tuned/tuned"]
    daemon = site.spawn([*machine.enter, *activate, *service])
    socket = machine.root / "run/gpu-tuned/socket"
    wait_for(socket.exists, "the socket")
    socket.chmod(0o666)

    request = site.write_request(
        scripted(file=shutil.copy(compile_kernel("scripted.cu"), site.path))
    )
    tuned = machine.run([*as_user(ALICE), "tunectl", "tune", request, "--json"])
    assert json.loads(tuned.stdout)["verified"]
    use_the_library_and_the_python_package(site, machine.run, "python3", {})
    record_and_run(site, machine.run, [*as_user(ALICE), "tunectl"], {"LD_LIBRARY_PATH": driver})
    daemon.terminate()
    assert daemon.wait(60) == 0
    assert (machine.root / "var/lib/gpu-tuned/store.db").exists()

    machine.run(["dpkg", "--purge", *names])
    assert own_files(machine) == before


def give_the_fake_driver_to_the_units(site, machine):
    """Its device files are of a class that Linux keeps for local use, and closed as on SUSE."""
    shutil.copytree(FAKE_CUDA, machine.root / "opt/driver", ignore=shutil.ignore_patterns("*.p"))
    video = machine.run(["getent", "group", "video"]).stdout.split(":")[2]
    variables = fake_driver_variables(site, "/opt/driver")
    variables.update(FAKE_CUDA_NODES="/dev", FAKE_CUDA_NODE_MAJOR=60, FAKE_CUDA_NODE_GROUP=video)
    lines = "".join(f"Environment={name}={value}\n" for name, value in variables.items())
    for unit in ("gpu-tuned", "gpu-tuned-devices"):
        machine.write(f"/etc/systemd/system/{unit}.service.d/fake.conf", f"[Service]\n{lines}")
    machine.write("/opt/devices", "Character devices:\n 60 nvidia\n\nBlock devices:\n")
    return "--bind-ro=/opt/devices:/proc/devices"  # below /proc, the source is the container's


@pytest.mark.root
@needs("unshare", "nsenter", "systemd-nspawn")
def test_after_a_boot_systemd_starts_the_packaged_service_and_it_tunes(site, packages, machine):
    machine.run(["dpkg", "--install", shutil.copy(*packages.glob("gpu-tuned_*.deb"), site.path)])
    classes = give_the_fake_driver_to_the_units(site, machine)
    # With no driver behind a device file, only the unit's policy can say "not permitted".
    opens = "ExecStartPost=-/bin/cat /dev/dxg /dev/other"
    machine.write("/etc/systemd/system/gpu-tuned.service.d/opens.conf", f"[Service]\n{opens}\n")
    machine.write("/opt/image.json", json.dumps(scripted(file="scripted.cubin")))
    machine.write("/opt/source.json", json.dumps(scripted(n=512, file="scripted.cu")))
    shutil.copy(compile_kernel("scripted.cu"), machine.root / "opt/scripted.cubin")
    shutil.copy(KERNELS / "scripted.cu", machine.root / "opt")
    machine.boot("sockets.target", classes)
    for minor, name in enumerate(["dxg", "other"]):
        machine.run(["mknod", "-m666", f"/dev/{name}", "c", 61, minor])

    def tunectl(*words):
        return json.loads(machine.run([*as_user(ALICE), "tunectl", *words, "--json"]).stdout)

    def service(name):
        return machine.run(["systemctl", "show", "--value", "-p", name, "gpu-tuned"]).stdout.strip()

    assert service("ActiveState") == "inactive"
    assert "nvidia" not in machine.run(["ls", "/dev"]).stdout
    assert tunectl("tune", "/opt/image.json")["verified"]
    status = tunectl("status")
    # The daemon serves while ExecStartPost= still runs.
    wait_for(lambda: service("SubState") != "start-post", "the end of ExecStartPost=")
    assert (service("ActiveState"), service("MainPID")) == ("active", str(status["pid"]))
    if status["toolkits"]:
        assert tunectl("tune", "/opt/source.json")["compiler"] == "nvrtc"
    assert tunectl("doctor")["ok"]
    machine.run(["systemctl", "reload", "gpu-tuned"])

    machine.run(["systemctl", "kill", "--signal=KILL", "gpu-tuned"])
    wait_for(lambda: (service("NRestarts"), service("SubState")) == ("1", "running"), "a restart")
    assert tunectl("tune", "/opt/image.json")["cached"]
    machine.run(["systemctl", "stop", "gpu-tuned"])
    assert service("Result") == "success"
    machine.run(["journalctl", "--sync"])
    journal = machine.run(["journalctl", "-u", "gpu-tuned"]).stdout
    assert f"outcome=tuned user={ALICE}" in journal
    machine.run(
        [
            "systemd-run",
            "-u",
            "closed",
            "-pDevicePolicy=closed",
            "-pType=oneshot",
            "cat",
            "/dev/other",
        ],
        status=None,
    )
    machine.run(["journalctl", "--sync"])
    if "No such device" in machine.run(["journalctl", "-u", "closed"]).stdout:
        pytest.skip("all else passed, but this container cannot filter devices")
    assert "/dev/dxg: No such device" in journal and "other: Operation not permitted" in journal
