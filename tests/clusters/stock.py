"""`gmmsim submit` to a cluster that has Ray and nothing else, as Ray's own images do."""

from clusters import sweep
from clusters.installs import CHECKOUT
from clusters.machines import SSH, TOKEN, Script, make_keys, ssh_host
from clusters.network import ADDRESSES, CACHE, HOME, USER, check, root, user

_ONLY_RAY = CACHE / "only-ray"


def cluster_with_only_ray(network):
    """A job brings its libraries to a head and a worker that lack them."""
    root(f"install -d -o {USER} {_ONLY_RAY}")
    user(f"""
        [ -e {_ONLY_RAY}/bin/pip ] || python3 -m venv {_ONLY_RAY}
        {_ONLY_RAY}/bin/pip install --quiet --constraint {CHECKOUT}/constraints.txt 'ray[default]'
    """)
    user(f"{_ONLY_RAY}/bin/python -c 'import numba'", status=1)
    make_keys()
    for name in ("n1", "n2"):
        ssh_host(network, name, installed=False)
    # The laptop seems to have a NumPy for which the cluster's Python has no wheel.
    user("""
        mkdir -p ~/newer/numpy-2.99.0.dist-info
        printf 'Name: numpy\\nVersion: 2.99.0\\n' >~/newer/numpy-2.99.0.dist-info/METADATA
    """)
    ray = f"{TOKEN} PIP_COMPILE=0 PATH={_ONLY_RAY}/bin:$PATH; ray"
    commands = f"""
        {SSH} n1 '{ray} start --head --num-cpus=0'
        {SSH} n2 '{ray} start --address={ADDRESSES["n1"]}:6379 --num-cpus=1'
        {SSH} -N -L 8265:localhost:8265 n1 &
        {TOKEN}
        PYTHONPATH=~/newer gmmsim submit {sweep.STUDY} out={HOME}/stock
        rsync -a -e '{SSH}' n1:stock .
    """
    script = Script(network, "commands", commands)
    script.ends_with(0)
    check("it says what the head lacks", "numba" in script.log(), script.log())
    check("and which version it changes", "this machine's 2.99.0" in script.log(), script.log())
    sweep.check_against_serial("stock")
