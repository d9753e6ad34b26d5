#!/usr/bin/env bash
# A study on a Ray cluster that lasts for one SLURM job. gmmsim and `out` must be on a shared disk.
#   sbatch --nodes=4 conf/cluster/slurm.sh study=dimension out=results/dimension
#SBATCH --job-name=gmmsim
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -uo pipefail

venv=$SLURM_SUBMIT_DIR/.venv
export PATH=${GMMSIM_VENV:-$venv}/bin:$PATH
max_requeues=${GMMSIM_MAX_REQUEUES:-20}
start_seconds=300
# Ray's and srun's output, apart from the job's log so that this ends with the result.
export GMMSIM_NODE_LOG=$SLURM_SUBMIT_DIR/slurm-$SLURM_JOB_ID.ray-${SLURM_RESTART_COUNT:-0}.log

fail() {
  echo "error: $*" >&2
  exit 1
}

# The megabytes that the job holds on this node. Left alone, Ray counts on all of the machine's.
granted_memory() {
  if ((${SLURM_MEM_PER_NODE:-0})); then
    echo "$SLURM_MEM_PER_NODE"
  elif ((${SLURM_MEM_PER_CPU:-0})); then
    echo $((SLURM_MEM_PER_CPU * SLURM_CPUS_ON_NODE))
  else
    sinfo --noheader --Node --nodes="$SLURMD_NODENAME" --format=%m | head -1
  fi
}

# Ray's head holds two open files for each core of the cluster, and each worker has dozens of
# threads. The usual soft limits, which srun passes on, are too low for either.
raise_limits() {
  ulimit -Sn hard
  ulimit -Su hard
}

# Be one node of the cluster until SIGTERM. A node that fails keeps its logs in $RAY_TMPDIR.
serve() {
  local attempt
  raise_limits
  trap 'kill $! 2>/dev/null; wait; rm -rf "$RAY_TMPDIR"; exit 0' TERM
  mkdir -p "$RAY_TMPDIR" && chmod 700 "$RAY_TMPDIR" || return
  # Ray allows its processes 15 s to start, which a shared disk can miss on their first reading.
  for attempt in 1 2 3; do
    echo "Starting Ray on $SLURMD_NODENAME, attempt $attempt"
    ray start --block --num-cpus="$SLURM_CPUS_ON_NODE" --object-store-memory=200000000 \
      --memory=$(($(granted_memory) * 850000)) "$@" &
    while kill -0 $! 2>/dev/null; do
      # Ray writes this file last. Its health check passes before the node can take a driver.
      if [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; then
        echo "Ray is ready on $SLURMD_NODENAME"
        wait $!
        return
      fi
      sleep 1
    done
  done
  return 1
}
export -f granted_memory raise_limits serve

# One step for each node, so that losing a node ends no other's step.
on_node() {
  srun --nodes=1 --ntasks=1 --nodelist="$1" --overlap --whole --cpu-bind=none --export=ALL "${@:2}"
}

# This node's address as a worker sees it. Its own name may well resolve to 127.0.1.1.
head_address() {
  local node
  for node in "${workers[@]}" "$SLURMD_NODENAME"; do
    on_node "$node" printenv SLURM_LAUNCH_NODE_IPADDR 2>>"$GMMSIM_NODE_LOG" && return
  done
}

# await NODE PID: wait for a node to be ready. Fails if its process ends, or at the deadline.
await() {
  until grep -Fxqs "Ray is ready on $1" "$GMMSIM_NODE_LOG"; do
    ((SECONDS < deadline)) && kill -0 "$2" 2>/dev/null || return
    sleep 1
  done
}

stop_ray() {
  [ -n "$head" ] || return 0
  timeout 10 scancel --signal=TERM "$SLURM_JOB_ID"  # the workers' steps, not this script
  kill "$head" && wait "$head"
  head=
} >>"$GMMSIM_NODE_LOG" 2>&1

# The driver commits its rows on SIGTERM. Returns its exit status.
stop_driver() {
  [ -n "$driver" ] || return 1
  kill "$driver" 2>/dev/null
  wait "$driver"
}

requeue() {
  trap '' USR1
  stop_driver && exit 0
  stop_ray
  ((${SLURM_RESTART_COUNT:-0} < max_requeues)) ||
    fail "time is up, and the job was requeued $max_requeues times. Submit it again to go on."
  echo "Time is nearly up. Requeueing job $SLURM_JOB_ID, which carries on from the stored trials."
  scontrol requeue "$SLURM_JOB_ID" || fail "SLURM did not requeue the job. Submit it again to go on."
  exit 0
}

head='' driver=''
trap requeue USR1
trap 'stop_driver || fail "the job was stopped. Submit it again to go on."; exit 0' TERM
trap stop_ray EXIT

python3 -c 'import gmmsim' 2>/dev/null ||
  fail "$(command -v python3) has no gmmsim. Run scripts/setup, or set GMMSIM_VENV to its environment."
cores=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%C | head -1)
files=$((2 * ${cores:-0} + 100))
[ "$(ulimit -Hn)" = unlimited ] || (($(ulimit -Hn) >= files)) ||
  fail "Ray needs $files open files for $cores cores, and $SLURMD_NODENAME allows $(ulimit -Hn)." \
    "Ask for fewer nodes, or have the hard limit (ulimit -Hn) raised."
# Not under $TMPDIR, which can be too long for the paths of Ray's sockets.
RAY_TMPDIR=$(mktemp -d /tmp/gm.XXXXXX) || fail "Ray needs to write in /tmp."
RAY_AUTH_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
# The command to record and to resume by, without this job's address.
GMMSIM_COMMAND=$(python3 -c 'import shlex, sys; print(shlex.join(sys.argv[1:]))' "$@")
export RAY_TMPDIR RAY_AUTH_TOKEN GMMSIM_COMMAND RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
unset RAY_ADDRESS
mapfile -t workers < <(scontrol show hostnames "$SLURM_JOB_NODELIST" | grep -Fxv "$SLURMD_NODENAME")

echo "Starting Ray on $SLURM_JOB_NODELIST. Its log is $GMMSIM_NODE_LOG"
serve --head --node-ip-address="$(head_address)" --port=$((20000 + SLURM_JOB_ID % 10000)) \
  --include-dashboard=false --labels=gmmsim-nodes="$SLURM_JOB_NUM_NODES" >>"$GMMSIM_NODE_LOG" 2>&1 &
head=$! deadline=$((SECONDS + start_seconds))
await "$SLURMD_NODENAME" "$head" ||
  fail "Ray did not start on $SLURMD_NODENAME. Its log ends:"$'\n'"$(tail -n 5 "$GMMSIM_NODE_LOG")"
address=$(<"$RAY_TMPDIR/ray/ray_current_cluster")

declare -A steps
for node in "${workers[@]}"; do
  on_node "$node" bash -c 'serve "$@"' - --address="$address" >>"$GMMSIM_NODE_LOG" 2>&1 &
  steps[$node]=$!
done
# The driver reports a node that is missing, and uses one that comes late.
deadline=$((SECONDS + start_seconds))
for node in "${workers[@]}"; do await "$node" "${steps[$node]}"; done

python3 -m gmmsim "$@" backend=ray backend.address="$address" &
driver=$!
wait "$driver"
