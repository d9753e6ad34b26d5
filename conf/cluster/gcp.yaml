# A standard head, and spot workers that come and go. Never launched: see docs/cluster.md.
# Fill in YOUR_PROJECT.
# This machine needs google-api-python-client, and gmmsim's `cluster` extra. `ray up` creates a
# service account and a project-wide SSH key, so you need the right to. The head gets compute.admin,
# storage.objectAdmin, iam.serviceAccountUser and iam.roleViewer. The workers get no rights.
cluster_name: gmmsim
auth_mode: token
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: gcp
  region: us-west1
  availability_zone: us-west1-a
  project_id: YOUR_PROJECT
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # no trial can take the driver's memory
    node_config:
      machineType: n2-standard-4
      disks:
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 32, memory: 20000000000}  # bytes; the autoscaler cannot look this up
    node_config:
      machineType: n2d-highcpu-32
      scheduling:
        provisioningModel: SPOT
        automaticRestart: false
        onHostMaintenance: TERMINATE
        instanceTerminationAction: DELETE  # a stopped worker's disk would outlast `ray down`
      disks:
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 30
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64

# What each node installs. A relative path needs `ray up` to run in the root of the checkout.
file_mounts:
  ~/gmmsim/gmmsim: gmmsim
  ~/gmmsim/conf: conf
  ~/gmmsim/pyproject.toml: pyproject.toml
  ~/gmmsim/constraints.txt: constraints.txt
  ~/gmmsim/README.md: README.md
  ~/gmmsim/scripts/setup: scripts/setup
rsync_exclude: ["**/__pycache__"]
rsync_filter: []
cluster_synced_files: []
file_mounts_sync_continuously: false

# Every key below is written out, because Ray's defaults install another version of it.
initialization_commands: []
setup_commands:
  - cloud-init status --wait || true  # a new machine's own apt holds the locks
  - sudo apt-get update -qq && sudo DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -o DPkg::Lock::Timeout=300 install -y -qq python3-venv
  - bash ~/gmmsim/scripts/setup cluster s3
  - grep -q gmmsim/.venv ~/.bashrc || echo 'export PATH=~/gmmsim/.venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands:
  - ~/gmmsim/.venv/bin/pip install --quiet google-api-python-client google-auth-httplib2 cryptography  # for the autoscaler
  - sudo install -d -o $USER /data
worker_setup_commands: []
# `ray up` runs these again on a live cluster, so each first ends the node's earlier Ray.
head_start_ray_commands:
  - ray stop
  # Jobs inherit the variable, and so may write a bucket with the role that Ray gives the head.
  - ulimit -n hard; GMMSIM_INSTANCE_ROLE=1 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n hard; ray start --address=$RAY_HEAD_IP:6379
