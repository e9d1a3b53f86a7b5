# Alerts on the controllers' /metrics. Each names its section of docs/runbooks.md. Change the times to suit your site.
groups:
  - name: gpumend
    rules:
      - alert: GpumendHasNoLeader
        expr: absent(gpumend_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No gpumend controller leads, so no fault is acted on", runbook: no-controller-leads}
      - alert: GpumendStoreFailing
        expr: gpumend_store_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A gpumend controller cannot use its store", runbook: the-store-fails}
      - alert: GpumendStoreKeepsFailing
        expr: increase(gpumend_store_failures_total[10m]) > 3
        labels: {severity: critical}
        annotations: {summary: "A gpumend controller's store fails again and again", runbook: the-store-fails}
      - alert: GpumendStoreSlow
        expr: rate(gpumend_commit_duration_seconds_sum[10m]) / rate(gpumend_commit_duration_seconds_count[10m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "gpumend's commits take over a second, and its lease lasts five", runbook: the-store-fails}
      - alert: GpumendPoliciesDiffer
        expr: gpumend_policy_differs == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A gpumend controller's file has other settings than those in force", runbook: policies-differ}
      - alert: GpumendBreakerOpen
        expr: gpumend_breakers_open > 0
        labels: {severity: critical}
        annotations: {summary: "Many nodes failed together, and gpumend has stopped repairing them", runbook: a-breaker-is-open}
      - alert: GpumendNodesStuck
        expr: gpumend_nodes_stuck > 0 unless on (instance) gpumend_mode{mode="observe"}
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Nodes need a person", runbook: a-node-is-stuck}
      - alert: GpumendApprovalsWaiting
        expr: gpumend_approvals_waiting > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Repairs wait for an answer", runbook: a-repair-waits-for-approval}
      - alert: GpumendNodesUnwatched
        expr: gpumend_nodes_unwatched > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Faults on some nodes would go unseen", runbook: an-agent-is-silent}
      - alert: GpumendPaused
        expr: gpumend_paused == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "gpumend is paused, and cordons nothing", runbook: the-fleet-is-paused}
      - alert: GpumendMessagesPending
        expr: gpumend_messages_pending > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "gpumend's messages are not being taken", runbook: messages-do-not-arrive}
      - alert: GpumendConnectionsNearLimit
        expr: gpumend_http_connections / gpumend_http_connections_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A gpumend controller will soon refuse connections", runbook: connections-are-refused}
      - alert: GpumendCertificateExpiring
        expr: gpumend_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "gpumend's certificate expires within a week", runbook: a-certificate-or-a-token-expires}
      - alert: GpumendTokenExpiring
        expr: gpumend_token_expiry_timestamp_seconds - time() < 3 * 86400
        labels: {severity: info}
        annotations: {summary: "A gpumend token expires within three days", runbook: a-certificate-or-a-token-expires}
