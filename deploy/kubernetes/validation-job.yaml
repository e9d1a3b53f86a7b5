# For scheduler.validation.job. gpumend names it, pins it to the node, and asks for all of the node's GPUs.
# The first container exits with 0 for a pass and 2 for a fault. Anything else is no result.
apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      priorityClassName: gpumend-probe
      automountServiceAccountToken: false
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - name: probe
          image: gpumend-probe  # yours, with gpumend-probe in PATH
          command: [gpumend-probe, gpu-compute, gpu-memory]
