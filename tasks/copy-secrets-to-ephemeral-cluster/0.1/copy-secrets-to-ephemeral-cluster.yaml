apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: copy-secrets-to-ephemeral-cluster
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Copies Secrets from the run's namespace to a new cluster, with their names and data unchanged.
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
  stepTemplate:
    computeResources:
      requests: {cpu: 50m, memory: 64Mi}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    - name: copy-secrets
      image: registry.invalid/cluster-steps:unpublished
      command: [copy-secrets]
      args:
        - --cluster-credentials-secret-ref=$(params.clusterCredentialsSecretRef)
        - --label-selector=$(params.labelSelector)
        - --target-namespace=$(params.namespace)
