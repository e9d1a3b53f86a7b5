# Alerts on dcgm-exporter's metrics, for Alertmanager to send to gpumend. docs/detectors.md has the set-up.
#
# The exporter shows a GPU's last Xid until it restarts, so let the agent's gpu-reset stop it. It misses an Xid that
# another follows before the next scrape; the agent does not.
groups:
  - name: gpumend-dcgm
    rules:
      - alert: GpuOffTheBus
        expr: DCGM_FI_DEV_XID_ERRORS == 79
        labels: {gpumend_repair: gpu-off-bus}
        annotations: {summary: "GPU {{ $labels.gpu }} logged Xid 79"}
      - alert: GpuFirmwareTimeout
        expr: DCGM_FI_DEV_XID_ERRORS == 119
        labels: {gpumend_repair: gpu-gsp-timeout}
        annotations: {summary: "GPU {{ $labels.gpu }} logged Xid 119"}
      - alert: GpuFirmwareError
        expr: DCGM_FI_DEV_XID_ERRORS == 120
        labels: {gpumend_repair: gpu-gsp-error}
        annotations: {summary: "GPU {{ $labels.gpu }} logged Xid 120"}
      - alert: GpuUncontainedError
        expr: DCGM_FI_DEV_XID_ERRORS == 95
        labels: {gpumend_repair: gpu-ecc-uncontained}
        annotations: {summary: "GPU {{ $labels.gpu }} logged Xid 95"}
      - alert: GpuDoubleBitError
        expr: DCGM_FI_DEV_XID_ERRORS == 48
        labels: {gpumend_repair: gpu-ecc-uncorrectable}
        annotations: {summary: "GPU {{ $labels.gpu }} logged Xid 48"}
      - alert: GpuRowRemapFailed
        expr: DCGM_FI_DEV_ROW_REMAP_FAILURE > 0
        labels: {gpumend_repair: gpu-row-remap-failed}
        annotations: {summary: "GPU {{ $labels.gpu }} could not remap a row of its memory"}
