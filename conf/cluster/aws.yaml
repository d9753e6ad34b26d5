# An on-demand head that keeps the store in /data, and spot workers that come and go.
cluster_name: gmmsim
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # no trial can take the driver's memory
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &ubuntu resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 100}}
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 32}
    node_config:
      InstanceType: c6a.8xlarge
      ImageId: *ubuntu
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 30}}

# Run `ray up` from the root of the checkout: these paths are relative to it.
file_mounts:
  ~/gmmsim/gmmsim: gmmsim
  ~/gmmsim/conf: conf
  ~/gmmsim/pyproject.toml: pyproject.toml
  ~/gmmsim/constraints.txt: constraints.txt
  ~/gmmsim/README.md: README.md
  ~/gmmsim/scripts: scripts
rsync_exclude: ["**/__pycache__"]
rsync_filter: []
cluster_synced_files: []
file_mounts_sync_continuously: false

# Every key below is written out, because Ray's defaults install another version of it.
initialization_commands: []
setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=300 update -qq && sudo apt-get -o DPkg::Lock::Timeout=300 install -y -qq python3-venv rsync
  - bash ~/gmmsim/scripts/setup
  - grep -q gmmsim/.venv ~/.bashrc || echo 'export PATH=~/gmmsim/.venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands:
  - ~/gmmsim/.venv/bin/pip install --quiet boto3  # for the autoscaler
  - sudo install -d -o $USER /data
worker_setup_commands: []
# `ray up` runs these again on a live cluster, so each first ends the node's earlier Ray.
head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
