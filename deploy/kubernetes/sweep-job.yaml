# For fabric.sweep.job. gpumend makes one for each node of a pair. The first leads, and its log holds the report.
# The ranks are started by MPICH's launcher, which then needs no ssh.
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
          image: gpumend-probe  # yours, with gpumend-probe and MPICH in PATH, and whatever gives a pod the fabric
          securityContext: {capabilities: {add: [IPC_LOCK]}}
          env: [{name: SWEEP, value: gpumend-probe sweep --json}]
          command:
            - sh
            - -c
            - |
              join() {
                for try in 1 2 3 4 5 6 7 8 9 10; do
                  sleep 1
                  hydra_pmi_proxy --control-port "$1:7741" --rmk user --launcher manual --demux poll --pgid 0 \
                    --retries 10 --usize -2 --proxy-id "$GPUMEND_INDEX" && break
                done
              }
              if [ -n "$GPUMEND_LEADER" ]; then
                join "$GPUMEND_LEADER"
                exit
              fi
              join 127.0.0.1 &
              MPIEXEC_PORT_RANGE=7741:7741 exec mpiexec.hydra -launcher manual -genvnone \
                -hosts "`seq -s, -f 'node%g' "$GPUMEND_NODES"`" -ppn "$GPUMEND_RANKS_PER_NODE" \
                -n "`expr "$GPUMEND_NODES" \* "$GPUMEND_RANKS_PER_NODE"`" $SWEEP
