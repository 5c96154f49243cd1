"""`tunectl cluster`, on a real Slurm of the test's own: private key, sockets and loopback ports."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from harness import Mode, by_block, scripted, statuses, wait_for

PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "sinfo", "scancel", "scontrol")

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={folder}/prolog
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:2
PartitionName=all Nodes=localhost Default=YES
"""

# Slurm runs this before each job. A task for which the test left a file gets that setting, once.
PROLOG = """\
#!/bin/sh
echo "${{SLURM_ARRAY_TASK_ID:-merge}}" >> {folder}/started
once={folder}/once-$SLURM_ARRAY_TASK_ID
if [ -e "$once" ]; then echo "export $(cat "$once")"; rm "$once"; fi
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


class Slurm:
    def __init__(self, site):
        self.site, self.folder = site, site.path / "slurm"
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir(parents=True)
        self.env = {"SLURM_CONF": self.folder / "slurm.conf", "PATH": PATH, "TMPDIR": self.scratch}
        self.processes = []
        site.write("slurm/slurm.conf", CONFIGURATION.format(folder=self.folder, ports=free_ports()))
        site.write("slurm/gres.conf", "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        site.write("slurm/prolog", PROLOG.format(folder=self.folder)).chmod(0o755)
        site.write("slurm/munge.key", os.urandom(128)).chmod(0o600)
        site.fake(devices=2)

    def _spawn(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            how = {"env": self.env, "stdout": log, "stderr": subprocess.STDOUT}
            self.processes.append(self.site.spawn(command, **how))

    def start(self):
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={self.folder}/munge.{name}" for option, name in files.items()]
        self._spawn("munged", "--foreground", "--force", *options)
        wait_for((self.folder / "munge.socket").exists)
        self._spawn("slurmctld", "-D")
        self._spawn("slurmd", "-D", "-N", "localhost")
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%t", status=None).strip() == "idle")

    def stop(self):
        try:
            self.run("scancel", "--partition=all", status=None)
            wait_for(lambda: not self.run("squeue", "-h", status=None))
        finally:
            for process in reversed(self.processes):
                process.terminate()
                process.wait(60)
            for log in [*self.folder.glob("*.log"), *self.site.path.glob("run*/*.log")]:
                print(f"--- {log}\n{log.read_text()[-2000:]}")

    def run(self, *command, **how):
        return self.site.run(command, env=self.env, **how).stdout

    def cluster(self, *arguments, **how):
        return self.site.tunectl("cluster", *arguments, env=self.env, **how)

    def json(self, *arguments, **how):
        return json.loads(self.cluster(*arguments, "--json", **how).stdout)

    def set_once(self, task, setting):
        (self.folder / f"once-{task}").write_text(setting)

    def started(self):
        return sorted((self.folder / "started").read_text().split())


@pytest.fixture
def slurm(site):
    if os.geteuid() != 0 or not all(shutil.which(program, path=PATH) for program in PROGRAMS):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
    slurm = Slurm(site)
    try:
        slurm.start()
        yield slurm
    finally:
        slurm.stop()


def large_request(site):
    times = by_block({416: 9000, 96: 12000, 640: 1000}, 30000)
    request = scripted(times, by_block({640: Mode.ONE_WRONG}), blocks=range(32, 769, 32))
    return site.write_request(request)


def run_without_slurm(site, *arguments):
    """The folder of a run whose jobs never start, so that the test can run its steps by hand."""
    run = site.path / "run"
    site.tunectl("cluster", "submit", *arguments, "--folder", run, env=record_commands(site))
    return run


def states(status):
    return [task["state"] for task in status["tasks"]] + [status["merge"]["state"]]


def test_shards_with_a_task_that_fails_once_find_the_winner_of_a_single_run(site, slurm, daemon):
    request, run = large_request(site), "run 100%'s"
    slurm.set_once(1, "FAKE_CUDA_INIT_ERROR=100")
    flags = ["--shards", 3, "--exhaustive", "--folder", run, "--wait"]
    status = slurm.json("submit", request, *flags, status=1)
    assert states(status) == ["done", "failed", "done", "failed"]
    assert "GPU" in status["tasks"][1]["reason"]
    assert "no result from task 1" in status["merge"]["reason"]
    assert "cluster retry" in slurm.cluster("status", run, status=1).stderr

    status = slurm.json("retry", run, "--wait")
    assert states(status) == ["done"] * 4
    assert slurm.started() == ["0", "1", "1", "2", "merge", "merge"]
    wait_for(lambda: not list(slurm.scratch.iterdir()), "the scratch folders to go")

    single = site.json("--local", "--db", "single.db", "tune", request, "--exhaustive")
    daemon.tunectl("import", f"{run}/results.jsonl")
    merged = daemon.tune(request, "--exhaustive")
    assert merged["cached"]
    assert merged["best"]["parameters"] == single["best"]["parameters"] == {"block": 416}
    assert statuses(merged) == statuses(single)
    assert statuses(merged)[640] == "wrong_result"


def test_a_set_of_requests_is_merged_around_a_failed_one(site, slurm, daemon):
    requests = [site.write_request(scripted(by_block({b: 5000}, 20000))) for b in (64, 128, 256)]
    slurm.set_once(0, "FAKE_CUDA_INIT_ERROR=100")
    text = slurm.cluster("submit", *requests, "--folder", "run", "--wait", status=1).stdout
    assert "merged 2 of 3 requests" in text
    assert daemon.json("import", "run/results.jsonl")["added"] == 2

    assert "tunectl import" in slurm.cluster("retry", "run", 0, "--wait").stdout
    daemon.tunectl("import", "run/results.jsonl")
    answers = [daemon.tune(request) for request in requests]
    assert [(a["cached"], a["best"]["block"][0]) for a in answers] == [
        (True, block) for block in (64, 128, 256)
    ]
    assert "nothing has failed" in slurm.cluster("retry", "run", status=2).stderr

    backwards = ["--local", "--db", "backwards.db"]
    for task in (2, 1, 0):
        site.tunectl(*backwards, "import", f"run/task-{task}.jsonl")
    assert site.tunectl(*backwards, "export").stdout == daemon.tunectl("export").stdout


def test_shards_that_run_out_of_budget_give_a_partial_result(site, slurm):
    status = slurm.json("submit", large_request(site), "--shards", 2, "--budget", 3, "--wait")
    assert status["results"][0]["search"]["effort"] == "partial"
    assert 3 < status["results"][0]["search"]["tried"] <= 7


def test_a_disturbed_shard_is_measured_again_by_the_merge(site):
    run = run_without_slurm(site, large_request(site), "--shards", 2, "--exhaustive")
    for task in (0, 1):
        site.tunectl("--local", "cluster", "task", run, task)
        path = run / f"task-{task}.json"
        shard = json.loads(path.read_text())
        for candidate in shard["candidates"]:
            if candidate["parameters"] == {"block": 416}:
                candidate["time_us"], shard["disturbed"], disturbed = 500.0, True, task
        path.write_text(json.dumps(shard))
    done = site.tunectl("--local", "cluster", "merge", run, "--json")
    [merged] = json.loads(done.stdout)
    assert f"task {disturbed} was disturbed" in done.stderr
    assert merged["best"]["parameters"] == {"block": 416}
    assert (merged["disturbed"], merged["search"]["effort"]) == (False, "exhaustive")


def test_a_disturbed_result_keeps_its_mark_and_status_says_how_to_measure_again(site):
    run = run_without_slurm(site, site.write_request(scripted()))
    site.fake(neighbour=1)
    site.tunectl("--local", "cluster", "task", run, 0)
    site.fake(neighbour=0)
    assert site.json("--local", "--db", "merge.db", "cluster", "merge", run)[0]["disturbed"]
    status = site.tunectl("cluster", "status", run, env={"PATH": site.path / "bin"})
    assert f"tunectl cluster retry {run} 0" in status.stdout


def test_shards_from_different_gpus_are_not_merged(site, slurm):
    slurm.set_once(1, "FAKE_CUDA_SM_COUNT=66")
    status = slurm.json("submit", large_request(site), "--shards", 2, "--wait", status=1)
    assert states(status) == ["done", "done", "failed"]
    assert "one model of GPU" in status["merge"]["reason"]


def test_held_and_cancelled_tasks_are_told_apart_and_a_changed_request_is_refused(site, slurm):
    request = site.write_request(scripted())
    jobs = slurm.json("submit", request, "--shards", 2, "--folder", "run", "--sbatch", "--hold")
    assert states(slurm.json("status", "run")) == ["queued"] * 3
    assert "has not ended" in slurm.cluster("retry", "run", 0, status=2).stderr

    slurm.run("scancel", f"{jobs['array_job']}_1")
    status = slurm.json("status", "run", status=1)
    assert states(status) == ["queued", "failed", "queued"]
    assert "cancelled" in status["tasks"][1]["reason"]

    site.write_request(scripted(n=2048), request.name)
    done = site.tunectl("--local", "cluster", "task", "run", 1, status=2)
    assert "has changed since the run was submitted" in done.stderr


def test_the_merge_waits_for_a_task_that_was_requeued(site, slurm):
    site.fake(hold=1)
    request = site.write_request(scripted())
    jobs = slurm.json("submit", request, "--shards", 2, "--folder", "run", "--sbatch=--hold")
    # The first task to start leaves the array's record for a later number than the merge's.
    first, second = (f"{jobs['array_job']}_{task}" for task in (0, 1))
    slurm.run("scontrol", "release", first, jobs["merge_job"])
    wait_for((slurm.folder / "started").exists)
    slurm.run("scontrol", "requeuehold", first)
    wait_for(lambda: slurm.run("squeue", "-h", "-o", "%t", "-j", first).strip() == "PD")
    site.fake(hold=0)
    slurm.run("scontrol", "release", second)
    wait_for(lambda: not slurm.run("squeue", "-h", "-j", second))

    # A job that is queued after the merge has run, so the scheduler has been over the merge too.
    slurm.run("sbatch", "--wrap=touch later", "--output=/dev/null")
    wait_for((site.path / "later").exists)
    assert not (site.path / "run/merge.log").exists()
    assert states(slurm.json("status", "run")) == ["queued", "done", "queued"]
    site.tunectl("--local", "cluster", "task", "run", 0)
    slurm.run("scancel", first)
    assert states(slurm.json("status", "run", "--wait")) == ["done"] * 3


def test_the_users_squeue_variables_change_no_state(site, slurm):
    slurm.json("submit", site.write_request(scripted()), "--folder", "run", "--sbatch=--hold")
    for name, value in {"STATES": "R", "PARTITION": "other", "FORMAT2": "name"}.items():
        env = slurm.env | {f"SQUEUE_{name}": value}
        assert states(site.json("cluster", "status", "run", env=env)) == ["queued"] * 2


def record_commands(site, sbatch="echo 7", squeue=""):
    for name, answer in {"sbatch": sbatch, "squeue": squeue}.items():
        site.write(f"bin/{name}", f'#!/bin/sh\necho "$@" >> {name}.log\n{answer}\n').chmod(0o755)
    return {"PATH": site.path / "bin"}


def last_values(site, program, option):
    """Of each call that has the option, the value that counts."""
    calls = [line.split() for line in (site.path / f"{program}.log").read_text().splitlines()]
    values = [[w.split("=", 1)[1] for w in call if w.startswith(f"{option}=")] for call in calls]
    return [found[-1] for found in values if found]


def test_a_run_stays_on_the_cluster_that_took_its_tasks(site):
    queue = 'case "$*" in *--clusters=west*) echo "CLUSTER: west"; echo "7 PD 0";; esac'
    env = record_commands(site, "echo '7;west'", queue)
    flags = ["--folder", "run", "--sbatch=--clusters=east,west"]
    site.tunectl("cluster", "submit", site.write_request(scripted()), *flags, env=env)
    assert last_values(site, "sbatch", "--clusters") == ["east,west", "west"]
    status = site.json("cluster", "status", "run", env=env, status=1)
    assert states(status) == ["queued", "failed"]


def test_a_task_is_queued_only_while_it_waits_to_start(site):
    codes = {"PD": "queued", "RH": "queued", "R": "running", "S": "running", "CG": "running"}
    queue = "\n".join(f"echo 7 {code} {task}" for task, code in enumerate(codes))
    env = record_commands(site, squeue=f"{queue}\necho 8 R N/A")
    request = site.write_request(scripted(blocks=range(32, 192, 32)))
    site.tunectl("cluster", "submit", request, "--shards", len(codes), "--folder", "run", env=env)
    assert states(site.json("cluster", "status", "run", env=env)) == [*codes.values(), "running"]


@pytest.mark.parametrize(
    ("option", "variables", "gres"),
    [
        ("--gres-flags=enforce-binding", {}, "gpu:1"),
        ("--gres=tmpfs:10G", {}, "tmpfs:10G,gpu:1"),
        ("--time=5", {"SBATCH_GRES": "tmpfs:10G"}, "tmpfs:10G,gpu:1"),
        ("--gres=gpu:h100:2", {}, "gpu:h100:2"),
        ("--gres=gpumem:20G,scratch_gpu:1G", {}, "gpumem:20G,scratch_gpu:1G,gpu:1"),
        ("--gres=tmpfs:10G,shard", {}, "tmpfs:10G,shard"),
        ("--time=5", {"SBATCH_GPUS": ""}, "gpu:1"),
        ("--tres-per-task=cpu=2,gres/gpu=1", {}, None),
        ("--gpus-per-node=1", {}, None),
        ("--time=5", {"SBATCH_GPUS_PER_NODE": "1"}, None),
    ],
)
def test_each_job_asks_for_a_gpu_once(site, option, variables, gres):
    env = record_commands(site) | variables
    site.tunectl("cluster", "submit", site.write_request(scripted()), "--sbatch", option, env=env)
    assert last_values(site, "sbatch", "--gres") == ([gres] * 2 if gres else [])


def test_what_sbatch_refuses_is_passed_on_and_leaves_no_folder(site, slurm):
    flags = ["--folder", "run", "--sbatch=--partition=absent"]
    done = slurm.cluster("submit", site.write_request(scripted()), *flags, status=1)
    assert "invalid partition" in done.stderr.lower()
    assert not (site.path / "run").exists()


def test_mistakes_are_refused_before_slurm_is_asked(site):
    def refusal(*arguments, status=2):
        return site.tunectl("cluster", *arguments, status=status, env={"PATH": site.path}).stderr

    request = site.write_request(scripted())
    assert "cannot run sbatch" in refusal("submit", request, status=3)
    assert "absent.json" in refusal("submit", request, "absent.json")
    assert "File exists" in refusal("submit", request, "--folder", site.path)
    assert "--sbatch takes an option" in refusal("submit", request, "--sbatch", "gpu")
    assert "not a folder from" in refusal("status", site.path)
    site.write("manifest.json", '{"version": 2}')
    assert "damaged, or from a newer" in refusal("retry", site.path)
    assert not list(site.path.glob("gpu-tuned-*"))
