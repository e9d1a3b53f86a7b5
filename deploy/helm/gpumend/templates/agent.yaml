{{- if .Values.agent.enabled }}
{{- $name := printf "%s-agent" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data:
  agent.yaml: {{ toYaml .Values.agent.config | quote }}
  start-agent.sh: {{ .Files.Get "start-agent.sh" | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ $name }}}
spec:
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ .Release.Name }}, app.kubernetes.io/name: gpumend-agent}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ .Release.Name }}, app.kubernetes.io/name: gpumend-agent}
      annotations:
        gpumend.io/config: {{ toJson .Values.agent.config | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      hostPID: true
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      priorityClassName: system-node-critical
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: {{ include "gpumend.image" . }}
          command: [sh, /etc/gpumend/start-agent.sh]
          env:
            - {name: GPUMEND_SERVICE, value: {{ include "gpumend.host" . }}}
            - {name: GPUMEND_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources: {{ toJson .Values.agent.resources }}
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            - {name: config, mountPath: /etc/gpumend}
            - {name: state, mountPath: /var/lib/gpumend-agent}
      volumes:
        - {name: state, hostPath: {path: /var/lib/gpumend-agent, type: DirectoryOrCreate}}
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ include "gpumend.tls" . }}, items: [{key: ca.crt, path: ca.crt}]}
              - secret: {name: {{ include "gpumend.tokens" . }}, items: [{key: enrol.token, path: enrol.token}]}
{{- end }}
