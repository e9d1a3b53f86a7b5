{{- /* Made once and then kept, since the store and the agents hold on to them. */}}
{{- if not .Values.tokenSecret }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "gpumend.tokens" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "gpumend.tokens" . }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range list "admin.token" "enrol.token" "job.token" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 48 | b64enc) }}
  {{- end }}
{{- end }}
---
{{- if not .Values.tlsSecret }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "gpumend.tls" .)).data }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "gpumend.tls" . }}
  annotations: {helm.sh/resource-policy: keep}
type: kubernetes.io/tls
data:
  {{- if $old }}
  {{- toYaml $old | nindent 2 }}
  {{- else }}
  {{- $authority := genCA "gpumend" 3650 }}
  {{- $hosts := concat (list (include "gpumend.host" .) "localhost") .Values.tlsHosts }}
  {{- $own := genSignedCert (include "gpumend.host" .) (list "127.0.0.1") $hosts 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
  {{- end }}
{{- end }}
