"""Other people's projects, which find libtune and the Python package outside this checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from harness import ROOT

PROGRAM = r"""
#include <stdio.h>
#include <tune.h>

/* libtune has functions of these names inside. */
int buffer_clear(void) { return 0; }
int request_parse(void) { return 0; }

int main(void) {
    struct tune_arg y = TUNE_ARG("y", TUNE_F32, TUNE_OUT, "n");
    struct tune_request request = TUNE_REQUEST_INIT;
    struct tune_config config;
    request.image = "image", request.image_size = 5, request.kernel = "fill";
    request.n = 1000, request.args = &y, request.arg_count = 1;
    int status = tune_kernel(&request, &config);
    printf("%s, grid %u\n", tune_status_text(status), config.grid[0]);
    return 0;
}
"""
ANSWER = "no daemon is running, grid 4\n"

PARENT = """
project('parent', 'c')
executable('shared', 'main.c', dependencies: dependency('tune', fallback: 'gpu-tuned'))
executable('static', 'main.c', dependencies: dependency('tune', static: true))
"""

CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(tune 0.1 REQUIRED)
add_executable(shared main.c)
target_link_libraries(shared tune::tune)
add_executable(static main.c)
target_link_libraries(static tune::static)
"""


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {missing[0]}")


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """A Meson project with this one as a subproject, built without nvcc, and installed."""
    need("meson", "ninja")
    folder = tmp_path_factory.mktemp("parent")
    (folder / "subprojects").mkdir()
    (folder / "subprojects" / "gpu-tuned").symlink_to(ROOT)
    (folder / "meson.build").write_text(PARENT)
    (folder / "main.c").write_text(PROGRAM)
    (folder / "no-nvcc.ini").write_text("[binaries]\nnvcc = '/nonexistent/nvcc'\n")
    setup = ["setup", "build", "--native-file=no-nvcc.ini", "--wrap-mode=forcefallback"]
    setup += ["--buildtype=plain", f"--prefix={folder / 'prefix'}", "--libdir=lib"]
    for step in setup, ["install", "-C", "build"]:
        done = subprocess.run(["meson", *step], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder


def test_a_meson_subproject_needs_no_cuda(site, parent):
    assert "nvcc" not in (parent / "build" / "build.ninja").read_text().replace("no-nvcc", "")
    for name in "shared", "static":
        assert site.run([parent / "build" / name]).stdout == ANSWER


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_finds_the_installed_library(site, parent, static):
    need("pkg-config")
    libraries = parent / "prefix" / "lib"
    query = ["pkg-config", "--cflags", "--libs", "tune", *["--static"] * static]
    flags = site.run(query, env={"PKG_CONFIG_PATH": libraries / "pkgconfig"}).stdout.split()
    flags = ["-l:libtune.a" if static and flag == "-ltune" else flag for flag in flags]
    site.run(["cc", parent / "main.c", "-o", "program", *flags])
    env = {} if static else {"LD_LIBRARY_PATH": libraries}
    assert site.run([site.path / "program"], env=env).stdout == ANSWER


def test_cmake_finds_an_installation_that_was_moved(site, parent):
    need("cmake")
    moved = shutil.copytree(parent / "prefix", site.path / "moved", symlinks=True)
    site.write("CMakeLists.txt", CMAKE)
    site.write("main.c", PROGRAM)
    site.run(["cmake", "-S.", "-Bout", "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}"])
    site.run(["cmake", "--build", "out"])
    assert str(parent) not in (site.path / "out" / "build.ninja").read_text()
    for name in "shared", "static":
        assert site.run([site.path / "out" / name]).stdout == ANSWER


def test_pip_installs_the_package_from_a_git_url(site, daemon):
    need("git")
    repository = site.path / "repository"
    shutil.copytree(ROOT / "python", repository / "python")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in ["init"], ["add", "."], ["commit", "-m", "Copy"]:
        site.run([*git, *step])
    url = f"git+file://{repository}#subdirectory=python"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target=packages", url]
    site.run(pip, env={"HOME": os.environ.get("HOME")})
    assert (site.path / "packages" / "gpu_tuned" / "py.typed").exists()
    script = f"""
import gpu_tuned, numpy, pathlib
x = numpy.ones(512, numpy.float32)
source = pathlib.Path({str(ROOT / "kernels/examples/saxpy.cu")!r}).read_text()
config = gpu_tuned.tune(source, "saxpy", [x, x, numpy.float32(2), numpy.int32(512)], n=512)
print(gpu_tuned.__file__, config.verified)
"""
    env = {"PYTHONPATH": site.path / "packages", "GPU_TUNED_SOCKET": daemon.socket}
    output = site.run([sys.executable, "-c", script], env=env).stdout
    assert output == f"{site.path}/packages/gpu_tuned/__init__.py True\n"
