apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: add-pull-secret
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Adds registry logins from a Secret to a new cluster, and waits until its nodes have them.
  params:
    - name: secretRef
      type: string
      description: The Secret with the cluster's kubeconfig, which both provision Tasks give as a result.
    - name: pullSecret
      type: string
      description: The Secret in the run's namespace that has the logins, as a docker config. When empty, nothing is added.
    - name: noWait
      type: string
      default: "false"
      description: Whether to end once the cluster has stored the logins, without waiting for its nodes.
    - name: timeout
      type: string
      default: 15m
      description: How long to wait.
  results:
    - name: failureCause
      description: One line that says why the Task failed; empty on success.
  stepTemplate:
    computeResources:
      requests: {cpu: 50m, memory: 64Mi}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    - name: add-pull-secret
      image: registry.invalid/cluster-steps:unpublished
      command: [add-pull-secret]
      args:
        - --secret-ref=$(params.secretRef)
        - --pull-secret=$(params.pullSecret)
        - --no-wait=$(params.noWait)
        - --timeout=$(params.timeout)
        - --allow-empty
        - --needs=secret-ref
        - --result=failureCause=$(results.failureCause.path)
