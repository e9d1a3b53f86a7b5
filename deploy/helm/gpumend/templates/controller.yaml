{{- $name := .Release.Name }}
{{- $postgres := .Values.controller.postgresSecret }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data:
  gpumend.yaml: {{ include "gpumend.config" . | quote }}
  {{- if not (hasKey .Values.files "validation-job.yaml") }}
  validation-job.yaml: {{ include "gpumend.validationJob" . | quote }}
  {{- end }}
  {{- range $file, $text := .Values.files }}
  {{ quote $file }}: {{ quote $text }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec:
  type: {{ .Values.service.type }}
  selector: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
  ports: [{name: https, port: 7740}]
---
# For the controllers to reach each other.
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}-peers}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
{{- if gt (int .Values.controller.replicas) 1 }}
---
# Two drains at once must not take the last controllers. A single one has no budget, which would block every drain of its Node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ $name }}}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $name }}}
spec:
  replicas: {{ .Values.controller.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
      annotations:
        gpumend.io/config: {{ list .Values.config .Values.files | toJson | sha256sum | quote }}
        # Nothing in these emptyDirs needs to outlast the pod, so no drain asks a person about them.
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp,data
    spec:
      serviceAccountName: {{ $name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      affinity: {{ .Values.controller.affinity | default (include "gpumend.affinity" . | fromYaml) | toJson }}
      tolerations: {{ include "gpumend.tolerations" . | fromYamlArray | toJson }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/instance: {{ $name }}, app.kubernetes.io/name: gpumend}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7740
        fsGroup: 7740
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ include "gpumend.image" . }}
          command: [gpumend, serve, --config, /etc/gpumend/gpumend.yaml]
          ports: [{name: https, containerPort: 7740}]
          env:
            # So that 'kubectl exec POD -- gpumend nodes' works.
            - {name: GPUMEND_SERVER, value: "https://127.0.0.1:7740"}
            - {name: GPUMEND_CA_FILE, value: /etc/gpumend-tls/ca.crt}
            - {name: GPUMEND_TOKEN_FILE, value: /var/lib/gpumend/admin.token}
            {{- if $postgres }}
            - {name: GPUMEND_POSTGRES, valueFrom: {secretKeyRef: {name: {{ quote $postgres }}, key: url}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GPUMEND_ADVERTISE, value: "https://$(POD_NAME).{{ $name }}-peers.{{ .Release.Namespace }}.svc:7740"}
            {{- end }}
            {{- range .Values.controller.env }}
            - {{ toJson . }}
            {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: https, scheme: HTTPS}, periodSeconds: 3, timeoutSeconds: 5}
          resources: {{ toJson .Values.controller.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gpumend}
            - {name: tls, mountPath: /etc/gpumend-tls}
            - {name: data, mountPath: /var/lib/gpumend}
            - {name: tmp, mountPath: /tmp}
            {{- range list "admin.token" "enrol.token" "job.token" }}
            - {name: tokens, subPath: {{ . }}, mountPath: /var/lib/gpumend/{{ . }}}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}, defaultMode: 0555}}
        - {name: tls, secret: {secretName: {{ include "gpumend.tls" . }}}}
        - {name: tokens, secret: {secretName: {{ include "gpumend.tokens" . }}}}
        - {name: tmp, emptyDir: {}}
        {{- if $postgres }}
        - {name: data, emptyDir: {}}
        {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.controller.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ quote .Values.controller.storage }}}}
        {{- end }}
