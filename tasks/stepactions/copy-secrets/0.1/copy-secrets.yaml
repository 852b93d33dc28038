apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: copy-secrets
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Copies Secrets from the run's namespace to a new cluster.
  params:
    - name: clusterCredentialsSecretRef
      type: string
      description: The Secret with the cluster's kubeconfig, which both provision Tasks give as a result.
    - name: namespace
      type: string
      description: The namespace on the new cluster; it is created if missing.
    - name: labelSelector
      type: string
      description: Which Secrets of the run's namespace to copy. It may not be empty.
    - name: args
      type: array
      default: []
      description: More arguments for copy-secrets, such as ["--log-format=json"].
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  command: [copy-secrets]
  args:
    - --cluster-credentials-secret-ref=$(params.clusterCredentialsSecretRef)
    - --label-selector=$(params.labelSelector)
    - --target-namespace=$(params.namespace)
    - $(params.args[*])
