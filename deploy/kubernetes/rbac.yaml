# All that the controller may do. 'gpumend doctor' tries each rule.
apiVersion: v1
kind: Namespace
metadata:
  name: gpumend
  # A sweep's pods use the host's network and lock memory, which Pod Security's level "baseline" forbids.
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpumend, namespace: gpumend}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumend}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # Patching is only for the annotations that warn a job. Without it, jobs are evicted unwarned.
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
  # This also restarts a device plugin that still calls a repaired GPU unhealthy.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # For GPUs that pods get through DRA.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumend}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumend}
subjects: [{kind: ServiceAccount, name: gpumend, namespace: gpumend}]
---
# A Node's Events live in the namespace "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpumend-events, namespace: default}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpumend-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpumend-events}
subjects: [{kind: ServiceAccount, name: gpumend, namespace: gpumend}]
---
# The rest is for validation and sweeps as Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpumend-jobs, namespace: gpumend}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpumend-jobs, namespace: gpumend}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpumend-jobs}
subjects: [{kind: ServiceAccount, name: gpumend, namespace: gpumend}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: gpumend-probe}
value: -10
preemptionPolicy: Never
description: gpumend's tests give way to all other work.
