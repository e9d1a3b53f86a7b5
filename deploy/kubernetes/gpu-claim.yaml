# How gpumend's Jobs ask for all of a Node's GPUs where DRA hands them out. Apply it in gpumend's namespace.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpumend-all-gpus}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All}
