apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: wait-operators
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Waits until a cluster's operators have been healthy for a while, whichever provider made it.
  params:
    - name: secretRef
      type: string
      description: The Secret with the cluster's kubeconfig, which both provision Tasks give as a result.
    - name: stableFor
      type: string
      default: 30s
      description: How long the operators must be healthy without a break.
    - name: timeout
      type: string
      default: 55m
      description: How long to wait.
    - name: ignore
      type: string
      default: ""
      description: Operators to leave out, comma-separated.
    - name: only
      type: string
      default: ""
      description: The only operators that count, comma-separated.
    - name: require
      type: string
      default: healthy
      description: What an operator must be, healthy or only available.
    - name: minNodes
      type: string
      default: "0"
      description: How many nodes must be ready.
  results:
    - name: TEST_OUTPUT
      description: The outcome in Konflux's format.
    - name: observedVersion
      description: The version that the cluster reports.
    - name: consoleUrl
      description: The URL of the cluster's console.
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
    - name: wait-operators
      image: registry.invalid/cluster-steps:unpublished
      command: [wait-operators]
      args:
        - --secret-ref=$(params.secretRef)
        - --stable-for=$(params.stableFor)
        - --timeout=$(params.timeout)
        - --ignore=$(params.ignore)
        - --only=$(params.only)
        - --require=$(params.require)
        - --min-nodes=$(params.minNodes)
        - --needs=secret-ref
        - --result=TEST_OUTPUT=$(results.TEST_OUTPUT.path)
        - --result=observedVersion=$(results.observedVersion.path)
        - --result=consoleUrl=$(results.consoleUrl.path)
        - --result=failureCause=$(results.failureCause.path)
