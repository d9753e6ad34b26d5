"""conf/cluster/slurm.sh under a real SLURM of three nodes."""

import re
from pathlib import Path

from clusters import installs, sweep
from clusters.network import ADDRESSES, HOME, Host, check, root, user, wait_until

NODES = ("n1", "n2", "n3")
_MEGABYTES = 4000
_CONFIGURATION = f"""
ClusterName=test
SlurmctldHost=laptop({ADDRESSES["laptop"]})
SlurmUser=root
AuthInfo=cred_expire=20
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmctldLogFile=/srv/slurmctld.log
SlurmdTimeout=60
MessageTimeout=30
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
NodeName=n[1-3] CPUs=1 RealMemory={_MEGABYTES}
PartitionName=all Nodes=ALL Default=YES State=UP
"""
# As some sites make it, and too long for a socket's path.
_LONG_TMPDIR = "/srv/scratch/" + "a-long-name-" * 8


class Job:
    def __init__(self, arguments, before="", script="conf/cluster/slurm.sh", nodes=3):
        self.id = user(f"""
            mkdir -p {_LONG_TMPDIR}; export TMPDIR={_LONG_TMPDIR}
            {before} sbatch --parsable --nodes={nodes} {script} {arguments}
        """).strip()

    def __getitem__(self, field):
        return re.search(rf"\b{field}=(\S*)", root(f"scontrol show job {self.id}"))[1]

    def is_over(self):
        return self["JobState"] not in ("PENDING", "RUNNING", "COMPLETING")

    def log(self):
        path = Path(self["StdOut"])
        return path.read_text() if path.exists() else ""

    def update(self, change):
        root(f"scontrol update job {self.id} {change}")

    def ends_as(self, state):
        wait_until("the job ends", self.is_over)
        check(f"its state is {state}", self["JobState"] == state, self.log())

    def ends_with_its_result(self):
        self.ends_as("COMPLETED")
        last = self.log().splitlines()[-1]
        check("its log ends with the result", last.startswith("report: "), self.log())


def start_slurm(network):
    """Homes are shared, and each node's own name is 127.0.1.1, as Debian has it."""
    Path("/etc/slurm/slurm.conf").write_text(_CONFIGURATION)
    root("""
        echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf  # unused, but v2 would need systemd
        mkdir /run/munge /run/slurm
        mungekey --create --keyfile=/run/munge/key
        munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/seed
        slurmctld
    """)
    hosts = {name: Host(network, name, "slurmd -D", own_name_is_loopback=True) for name in NODES}
    wait_until("SLURM has three idle nodes", lambda: root("sinfo -ho '%D %t'") == "3 idle\n")
    return hosts


def _open_file_limits():
    """The soft limit of Ray's head, and of each of its nodes."""
    servers = root("pgrep -x 'gcs_server|raylet'").split()
    tables = (Path(f"/proc/{pid}/limits").read_text() for pid in servers)
    return [int(re.search(r"Max open files +(\d+)", table)[1]) for table in tables]


def time_limit_and_lost_node(network):
    """One job reaches its time limit, is requeued, loses a node, and finishes."""
    hosts = start_slurm(network)
    sweep.dawdle()
    job = Job(f"{sweep.STUDY} out=results/slurm", "ulimit -Sn 1024;")
    sweep.wait_for_trials(NODES, job.is_over)
    limits = _open_file_limits()
    check("Ray may open over 1024 files", len(limits) == 4 and min(limits) > 1024, limits)
    check("the job holds all of the memory", f"mem={3 * _MEGABYTES}M" in job["TRES"], job["TRES"])
    offered = [float(re.search(r"[=,]memory,([\d.]+)", h.raylet())[1]) for h in hosts.values()]
    check("Ray offers most of it", all(0.7 < each / 1e6 / _MEGABYTES < 1 for each in offered))
    check("no node is reported missing", "that it asked for" not in job.log(), job.log())

    # Bring the limit as near as whole minutes allow, but no nearer than SLURM's warning of it.
    hours, minutes, seconds = map(int, job["RunTime"].split(":"))
    job.update(f"TimeLimit={60 * hours + minutes + 2 + (seconds > 25)}")
    wait_until("at its time limit it is requeued", lambda: job["Restarts"] == "1", job.is_over)
    job.update("TimeLimit=60")
    hint = f"gmmsim {sweep.STUDY} out=results/slurm\n"
    check("the hint for resuming holds no address", hint in job.log(), job.log())
    wait_until("it starts again", lambda: job.log().count("Starting Ray") == 2, job.is_over)
    sweep.wait_for_trials(NODES, job.is_over)
    wanted = int(re.findall(r"/([\d,]+) trials", job.log())[-1].replace(",", ""))
    check(f"it carries on, with {wanted} trials left", wanted < sweep.TRIALS)

    hosts["n3"].cut_power()
    wait_until("it reports a lost node", lambda: "2 of the 3 nodes" in job.log(), job.is_over)
    wait_until("SLURM gives that node up", lambda: "down" in root("sinfo -hn n3 -o %t"))
    sweep.wait_for_trials(NODES[:2], job.is_over)
    sweep.hurry()
    job.ends_with_its_result()
    check("the loss did not restart it", job["Restarts"] == "1")
    left = [path for name in NODES[:2] for path in hosts[name].disk.glob("tmp/*")]
    check("it leaves nothing in /tmp", not left, left)
    sweep.check_against_serial("results/slurm")


def nodes_that_cannot_start(network):
    """Jobs in which Ray cannot start on the head, or on the workers, say so."""
    start_slurm(network)
    # An environment whose `ray` fails on the nodes that are listed in a file.
    user("""
        mkdir -p /srv/faulty/bin
        cat >/srv/faulty/bin/ray <<'END'
#!/bin/sh
! grep -q "$(hostname)" /srv/broken || { echo "no Ray on $(hostname)"; exit 1; }
exec ~/gmmsim/.venv/bin/ray "$@"
END
        printf '#!/bin/sh\\nexec ~/gmmsim/.venv/bin/python "$@"\\n' >/srv/faulty/bin/python3
        chmod +x /srv/faulty/bin/*
    """)
    faulty = "GMMSIM_VENV=/srv/faulty"

    job = Job(f"{sweep.STUDY} out=results/slurm", script=_with_few_files())
    job.ends_as("FAILED")
    check("too low a hard limit is named", "106 open files for 3 cores" in job.log(), job.log())

    Path("/srv/broken").write_text("n1")
    job = Job(f"{sweep.STUDY} out=results/slurm", faulty)
    job.ends_as("FAILED")
    check("its log ends with the cause", job.log().endswith("no Ray on n1\n"), job.log())

    Path("/srv/broken").write_text("n2 n3")
    job = Job(f"{sweep.STUDY} trials=20 out=results/slurm", faulty)
    job.ends_with_its_result()
    warning = re.search(r"1 of the 3 nodes that it asked for.* (/\S+\.log)", job.log())
    check("it says that it has one node of three", warning, job.log())
    check("the log that it names has the cause", "no Ray on n3" in Path(warning[1]).read_text())


def _with_few_files():
    """The script, as on a site whose hard limit is too low."""
    user("sed '/^set -uo/a ulimit -n 100' conf/cluster/slurm.sh >/srv/few-files.sh")
    return "/srv/few-files.sh"


def from_a_wheel(network):
    """A wheel's user runs two jobs of one node, and only the first compiles kernels."""
    start_slurm(network)
    installs.install_wheel()
    user("cd ~/work; ~/env/bin/gmmsim launcher slurm")

    def kernels_after_job(out):
        study = f"study=estimators method.estimator=weighted problem.n=1000 trials=2 out={out}"
        Job(study, "cd ~/work;", "slurm.sh", nodes=1).ends_with_its_result()
        return {path: path.stat().st_mtime_ns for path in HOME.glob(".cache/gmmsim/*")}

    compiled = kernels_after_job("first")
    check("the node has kept its kernels", compiled)
    check("a new Ray compiles none again", kernels_after_job("second") == compiled)
