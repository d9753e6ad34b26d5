# One study as a RayJob, for KubeRay 1.6 or later. Never launched: only checked against the schema.
# Fill in the capitals and the study. Build YOUR_IMAGE in a checkout, with any experiment of yours:
#   FROM rayproject/ray:2.61.0-py311
#   COPY --chown=ray . /home/ray/gmmsim
#   RUN pip install --constraint /home/ray/gmmsim/constraints.txt "/home/ray/gmmsim[s3]"
# Then, with AWS_ACCESS_KEY_ID and the bucket's other variables in keys.env:
#   kubectl create secret generic YOUR_SECRET --from-env-file=keys.env
#   kubectl create --dry-run=server -f kuberay.yaml
#   kubectl create -f kuberay.yaml && kubectl logs --follow job/gmmsim
# To resume once its retries are spent, `kubectl delete rayjob gmmsim` and create it again.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: gmmsim
spec:
  # A pod's disk ends with the job, so `out` must be a bucket or a mounted volume.
  entrypoint: gmmsim study=dimension out=s3://YOUR_BUCKET/dimension
  # A retry makes a new cluster, which carries on from the stored trials.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # the head runs the driver, and no trials
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: ray-head
              image: YOUR_IMAGE
              # Only the driver touches the store, so the workers get no keys.
              envFrom:
                - secretRef:
                    name: YOUR_SECRET
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: trials
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: YOUR_IMAGE
                # Ray takes a node's cores and memory from its limits.
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
