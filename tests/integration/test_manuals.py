"""The manual pages and the completions follow --help."""

import os
import pty
import re
import select
import shutil

import pytest

from harness import BUILD, ROOT, TUNECTL, TUNED, scripted

COMPLETIONS = ROOT / "completions"


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][-a-z]*", text))


def help_of(site, *command):
    return site.tunectl(*command, "--help").stdout


def commands(site):
    names = re.findall(r"^  ([a-z][-a-z]*) ", help_of(site), re.MULTILINE)
    assert {"tune", "list", "inspect", "status"} <= set(names)
    return names


def described_flags(site, command):
    """The flags that have a line of their own."""
    lines = re.findall(r"^ +(-\S+(?: \S+)*)", help_of(site, command), re.MULTILINE)
    return flags_in(" ".join(line.split(" [")[0] for line in lines))


def manual(name):
    return re.sub(r"\\f[BIR]|\\&|\\(?=-)", "", (BUILD / "docs/man" / name).read_text())


def test_the_manual_of_tunectl_has_every_command_with_its_flags(site):
    page = manual("tunectl.1")
    sections = dict(re.findall(r"^\.SS tunectl (\S+)(.*?)(?=^\.S[HS] )", page, re.M | re.S))
    assert list(sections) == commands(site)
    for command, section in sections.items():
        own = help_of(site, command).partition("Global flags")[0]
        assert flags_in(own) <= flags_in(section), command
    assert flags_in(help_of(site)) <= flags_in(page)


def test_the_manual_of_the_daemon_has_every_flag(site):
    assert flags_in(site.run([TUNED, "--help"]).stdout) <= flags_in(manual("gpu-tuned.8"))


def test_the_manual_of_the_library_has_every_function():
    functions = set(re.findall(r"\b(tune_\w+)\(", (ROOT / "client/tune.h").read_text()))
    assert "tune_kernel" in functions
    assert {name for name in functions if name not in manual("libtune.3")} == set()


def complete_in_bash(site, *words):
    script = """
        . "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _tunectl "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    """
    done = site.run(["bash", "-c", script, "bash", COMPLETIONS / "tunectl.bash", TUNECTL, *words])
    assert done.stderr == ""
    return set(done.stdout.split())


def complete_in_zsh(site, *words):
    """Presses Tab in a real shell, and returns the words on its screen."""
    if not shutil.which("zsh"):
        pytest.skip("needs zsh")
    site.write(
        "zsh/.zshrc",
        f"""fpath=({COMPLETIONS} $fpath) LISTMAX=1000 PS1='> '
        autoload compinit; compinit -u -D
        finish() {{ print '\\nFINISHED'; exit }}; zle -N finish
        bindkey '^I' list-choices '^X' finish
        stty rows 200 columns 200; print STARTED""",
    )
    terminal, inside = pty.openpty()
    env = {"ZDOTDIR": site.path / "zsh", "TERM": "dumb", "PATH": f"{TUNECTL.parent}:{os.defpath}"}
    site.spawn(["setsid", "-c", "zsh", "-di"], env=env, stdin=inside, stdout=inside, stderr=inside)

    def read_until(text):
        screen = b""
        while text not in screen:
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 65536)
        return screen.decode()

    try:
        read_until(b"> ")
        os.write(terminal, " ".join(map(str, ["tunectl", *words])).encode() + b"\t\x18")
        return set(re.split(r"[\s\x00-\x1f]+", read_until(b"FINISHED")))
    finally:
        os.close(terminal)
        os.close(inside)


both_shells = pytest.mark.parametrize("complete", [complete_in_bash, complete_in_zsh])


@both_shells
def test_every_command_is_completed(site, complete):
    assert set(commands(site)) <= complete(site, "--db", "store.db", "")


@both_shells
def test_every_flag_of_every_command_is_completed(site, complete):
    for command in commands(site):
        assert described_flags(site, command) <= complete(site, command, "--"), command
    assert "--budget" not in complete(site, "list", "--")


@both_shells
def test_the_ids_of_results_are_completed(site, daemon, complete):
    ids = {daemon.tune(scripted(n=n))["id"] for n in (256, 512)}
    assert ids <= complete(site, "--socket", daemon.socket, "show", "")
