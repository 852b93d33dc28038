apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: cluster-name
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Makes up a name for a ROSA cluster.
  params:
    - name: args
      type: array
      default: []
      description: More arguments for cluster-name, such as ["--log-format=json"].
  results:
    - name: cluster-name
      description: A fresh name, kx- and ten hex digits.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  command: [cluster-name]
  args:
    - --result=cluster-name=$(step.results.cluster-name.path)
    - $(params.args[*])
