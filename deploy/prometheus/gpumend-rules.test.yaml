# promtool test rules gpumend-rules.test.yaml: each alert is quiet at first, and fires once its trouble has lasted.
rule_files: [gpumend-rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gpumend_leader{instance="a"}', values: 1 0x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendHasNoLeader}
      - eval_time: 35m
        alertname: GpumendHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No gpumend controller leads, so no fault is acted on", runbook: no-controller-leads}
  - interval: 1m
    input_series:
      - {series: 'gpumend_store_healthy', values: 1 0x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendStoreFailing}
      - eval_time: 35m
        alertname: GpumendStoreFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A gpumend controller cannot use its store", runbook: the-store-fails}
  - interval: 1m
    input_series:
      - {series: 'gpumend_store_failures_total', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendStoreKeepsFailing}
      - eval_time: 35m
        alertname: GpumendStoreKeepsFailing
        exp_alerts:
          - exp_annotations: {summary: "A gpumend controller's store fails again and again", runbook: the-store-fails}
            exp_labels: {severity: critical}
  - interval: 1m
    input_series:
      - {series: 'gpumend_commit_duration_seconds_sum', values: 0+2x40}
      - {series: 'gpumend_commit_duration_seconds_count', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendStoreSlow}
      - eval_time: 35m
        alertname: GpumendStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "gpumend's commits take over a second, and its lease lasts five", runbook: the-store-fails}
  - interval: 1m
    input_series:
      - {series: 'gpumend_breakers_open', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendBreakerOpen}
      - eval_time: 35m
        alertname: GpumendBreakerOpen
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Many nodes failed together, and gpumend has stopped repairing them", runbook: a-breaker-is-open}
  - interval: 1m
    input_series:
      - {series: 'gpumend_nodes_stuck', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendNodesStuck}
      - eval_time: 35m
        alertname: GpumendNodesStuck
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Nodes need a person", runbook: a-node-is-stuck}
  - interval: 1m
    input_series:
      - {series: 'gpumend_approvals_waiting', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendApprovalsWaiting}
      - eval_time: 35m
        alertname: GpumendApprovalsWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Repairs wait for an answer", runbook: a-repair-waits-for-approval}
  - interval: 1m
    input_series:
      - {series: 'gpumend_nodes_unwatched', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendNodesUnwatched}
      - eval_time: 35m
        alertname: GpumendNodesUnwatched
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Faults on some nodes would go unseen", runbook: an-agent-is-silent}
  - interval: 1m
    input_series:
      - {series: 'gpumend_paused', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendPaused}
      - eval_time: 35m
        alertname: GpumendPaused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "gpumend is paused, and cordons nothing", runbook: the-fleet-is-paused}
  - interval: 1m
    input_series:
      - {series: 'gpumend_messages_pending', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendMessagesPending}
      - eval_time: 35m
        alertname: GpumendMessagesPending
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "gpumend's messages are not being taken", runbook: messages-do-not-arrive}
  - interval: 1m
    input_series:
      - {series: 'gpumend_http_connections', values: 50 95x40}
      - {series: 'gpumend_http_connections_limit', values: 100x41}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendConnectionsNearLimit}
      - eval_time: 35m
        alertname: GpumendConnectionsNearLimit
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A gpumend controller will soon refuse connections", runbook: connections-are-refused}
  - interval: 1m
    input_series:
      - {series: 'gpumend_certificate_expiry_timestamp_seconds', values: 605000x41}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendCertificateExpiring}
      - eval_time: 35m
        alertname: GpumendCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "gpumend's certificate expires within a week", runbook: a-certificate-or-a-token-expires}
  - interval: 1m
    input_series:
      - {series: 'gpumend_token_expiry_timestamp_seconds', values: 260000x41}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendTokenExpiring}
      - eval_time: 35m
        alertname: GpumendTokenExpiring
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "A gpumend token expires within three days", runbook: a-certificate-or-a-token-expires}
  # A standby is no trouble, and neither is a fault that is only observed.
  - interval: 1m
    input_series:
      - {series: 'gpumend_leader{instance="a"}', values: 0x40}
      - {series: 'gpumend_leader{instance="b"}', values: 1x40}
      - {series: 'gpumend_nodes_stuck{instance="b"}', values: 1x40}
      - {series: 'gpumend_mode{instance="b", mode="observe"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 35m, alertname: GpumendHasNoLeader}
      - {eval_time: 35m, alertname: GpumendNodesStuck}
  - interval: 1m
    input_series:
      - {series: 'gpumend_policy_differs', values: 0 1x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpumendPoliciesDiffer}
      - eval_time: 35m
        alertname: GpumendPoliciesDiffer
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A gpumend controller's file has other settings than those in force", runbook: policies-differ}
