apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: rosa-hcp-metadata
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Makes up a name for a ROSA cluster.
  results:
    - name: cluster-name
      description: A fresh name, kx- and ten hex digits.
  stepTemplate:
    computeResources:
      requests: {cpu: 50m, memory: 64Mi}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    - name: cluster-name
      image: registry.invalid/cluster-steps:unpublished
      command: [cluster-name]
      args:
        - --result=cluster-name=$(results.cluster-name.path)
