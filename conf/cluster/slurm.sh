#!/usr/bin/env bash
# A study on a Ray cluster that lasts for one SLURM job. From the checkout, on a shared disk:
#   scripts/setup && sbatch --nodes=4 conf/cluster/slurm.sh study=dimension out=results/dimension
#SBATCH --job-name=gmmsim
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue
set -euo pipefail

export PATH=${GMMSIM_VENV:-$SLURM_SUBMIT_DIR/.venv}/bin:$PATH
export RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN

# This script runs on the job's first node, which becomes the head.
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head_ip=$(python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "${nodes[0]}")
port=$((20000 + SLURM_JOB_ID % 10000))
on_node() { srun --nodes=1 --ntasks=1 --overlap --cpu-bind=none --nodelist="$1" "${@:2}"; }

on_node "${nodes[0]}" ray start --block --head --node-ip-address="$head_ip" --port="$port" \
  --include-dashboard=false &
for _ in $(seq 60); do
  ray health-check --address="$head_ip:$port" >/dev/null 2>&1 && break
  sleep 2
done
for node in "${nodes[@]:1}"; do
  on_node "$node" ray start --block --address="$head_ip:$port" &
done

# The driver replaces this shell, so SLURM's warning signal reaches it and it commits what it has.
# SLURM ends the Ray steps when the driver exits.
exec python -m gmmsim "$@" backend=ray backend.address="$head_ip:$port"
