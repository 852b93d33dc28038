# The least that the Tasks need, in the namespace of their runs. Konflux's konflux-integration-runner has all of it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-steps
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-steps
rules:
  # The claim Tasks.
  - apiGroups: [ci.openshift.org]
    resources: [testplatformclusters]
    verbs: [create, get, list, watch, patch]
  # Reading a cluster's credentials, and copying Secrets to it. Without watch, the Secret is polled.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  # The secretRef result of the ROSA provision Tasks. They work without it, and then leave that result empty.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-steps
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-steps
subjects:
  - kind: ServiceAccount
    name: cluster-steps
