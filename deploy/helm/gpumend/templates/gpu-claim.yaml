{{- if .Capabilities.APIVersions.Has "resource.k8s.io/v1" }}
# The same as deploy/kubernetes/gpu-claim.yaml, which a test holds it to.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpumend-all-gpus}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All}
{{- end }}
