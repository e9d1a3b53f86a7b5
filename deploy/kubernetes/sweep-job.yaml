# For fabric.sweep.job. gpumend makes one for each node of a pair. The first leads, and its log holds the report.
# The probe's launcher starts the ranks. It needs no ssh, and lets in only a pod that has the sweep's secret.
apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      priorityClassName: gpumend-probe
      automountServiceAccountToken: false
      hostNetwork: true
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - name: sweep
          image: gpumend-probe  # yours, with gpumend-probe in PATH, MPICH's library, and whatever gives a pod the fabric
          securityContext: {capabilities: {add: [IPC_LOCK]}}
          env: [{name: GPUMEND_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          command: [sh, -c, exec gpumend-probe launch -- gpumend-probe sweep --json]
