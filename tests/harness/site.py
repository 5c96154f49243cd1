"""A test's own folder, driver and processes. It cleans up, and reports what sanitizers said."""

import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .daemon import Daemon
from .paths import FAKE_CUDA, TUNECTL

_REPORT = re.compile(r"ERROR: \w+Sanitizer|Sanitizer:DEADLYSIGNAL|: runtime error: ")


def _text(output):
    return output.decode(errors="replace") if isinstance(output, bytes) else output or ""


class Site:
    def __init__(self, real):
        self.real = real
        # Short enough for socket paths, and open to other user ids, as pytest's folders are not.
        self.path = Path(tempfile.mkdtemp(prefix="gt-")).resolve()
        self.path.chmod(0o755)
        self._fake = self.path / "fake"
        self._fake.mkdir()
        self._numbers = itertools.count()
        self._daemons, self._processes, self._outputs = [], [], []

    def fake(self, **settings):
        """Changes the fake driver (tests/fake-cuda/README.md), at once. None restores a default."""
        for name, value in settings.items():
            if value is None:
                (self._fake / name).unlink(missing_ok=True)
            else:
                (self._fake / ".new").write_text(str(int(value) if value is True else value))
                (self._fake / ".new").replace(self._fake / name)

    def home(self, uid=None):
        path = self.path / f"home-{os.getuid() if uid is None else uid}"
        if not path.exists():
            path.mkdir()
            if uid is not None:
                os.chown(path, uid, uid)
        return path

    def environment(self, extra=None, uid=None):
        """What every program under test gets. None in `extra` removes a variable."""
        foreign = ("GPU_TUNED_", "FAKE_CUDA_", "SLURM_", "LISTEN_", "NOTIFY_SOCKET", "XDG_")
        # pytest's readline exports a size to the test processes, even without a terminal.
        foreign += ("COLUMNS", "LINES", "NO_COLOR")
        env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        env["HOME"] = str(self.home(uid))
        env["XDG_CACHE_HOME"] = str(self.home(uid) / ".cache")
        env["GPU_TUNED_SOCKET"] = str(self.path / "absent.socket")
        # The real driver maps memory where ASan keeps its shadow gap, and never frees its own.
        asan = "protect_shadow_gap=0:detect_leaks=0" if self.real else ""
        env["ASAN_OPTIONS"] = f"exitcode=99:{asan}:{env.get('ASAN_OPTIONS', '')}"
        env["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1:exitcode=99"
        if not self.real:
            folders = [str(FAKE_CUDA), env.get("LD_LIBRARY_PATH")]
            env["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
            env["FAKE_CUDA_DIR"] = str(self._fake)
            env.pop("CUDA_VISIBLE_DEVICES", None)
        env.update(extra or {})
        return {name: str(value) for name, value in env.items() if value is not None}

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_request(self, request, name=None):
        name = name or f"request-{next(self._numbers)}.json"
        return self.write(name, json.dumps(request, indent=1, default=str))

    def daemon(self, config=None, arguments=(), env=None, start=True):
        """`config` maps configuration keys to values, or to lists of them."""
        daemon = Daemon(self, f"tuned-{next(self._numbers)}", config or {}, arguments, env or {})
        self._daemons.append(daemon)
        return daemon.start() if start else daemon

    def _how(self, uid, env, how):
        user = {} if uid is None else {"user": uid, "group": uid, "extra_groups": []}
        return {"env": self.environment(env, uid), "cwd": self.path, "text": True, **user, **how}

    def run(self, command, status=0, uid=None, env=None, timeout=300, **how):
        """Runs any program, and expects this exit status, unless it is None."""
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}
        if "input" not in how:
            how.setdefault("stdin", subprocess.DEVNULL)
        words = [str(word) for word in command]
        done = subprocess.run(words, timeout=timeout, **self._how(uid, env, how))
        self._outputs.append(_text(done.stderr))
        assert status in (None, done.returncode), (
            f"{' '.join(words)} ended with {done.returncode}, not {status}:\n"
            f"{_text(done.stdout)[-3000:]}\n{_text(done.stderr)[-6000:]}"
        )
        return done

    def spawn(self, command, uid=None, env=None, **how):
        """Starts any program, with pipes. It is killed when the test ends."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [str(word) for word in command]
        self._processes.append(subprocess.Popen(words, **self._how(uid, env, {**pipes, **how})))
        return self._processes[-1]

    def tunectl_for(self, uid):
        """Another user may have no way into the build folder, and so gets a copy."""
        if uid is None:
            return TUNECTL
        copy = self.path / "tunectl"
        return copy if copy.exists() else shutil.copy(TUNECTL, copy)

    def tunectl(self, *arguments, **how):
        return self.run([self.tunectl_for(how.get("uid")), *arguments], **how)

    def json(self, *arguments, **how):
        return json.loads(self.tunectl(*arguments, "--json", **how).stdout)

    def close(self):
        """Ends what is still running, and returns what went wrong out of the test's sight."""
        problems = []
        for process in self._processes:
            process.kill()
            if process.wait() == 99:
                problems.append(f"a sanitizer stopped {process.args}")
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
        for daemon in filter(lambda daemon: daemon.process, self._daemons):
            if daemon.process.poll() is None and (status := daemon.stop()) != 0:
                problems.append(f"tuned ended with {status} on SIGTERM")
            self._outputs.append(daemon.log)
            print(f"--- {daemon.log_file.name}\n{daemon.log[-4000:]}")
        for output in self._outputs:
            if report := _REPORT.search(output):
                problems.append(output[max(0, report.start() - 300) :][:6000])
        if os.environ.get("GPU_TUNED_KEEP"):
            print(f"kept {self.path}")
        else:
            shutil.rmtree(self.path, ignore_errors=True)
        return problems
