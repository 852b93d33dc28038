apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: wait-operators
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Waits until a cluster's operators have been healthy for a while.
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
      default: 60m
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
    - name: args
      type: array
      default: []
      description: More arguments for wait-operators, such as ["--log-format=json"].
  results:
    - name: TEST_OUTPUT
      description: The outcome in Konflux's format.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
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
    - --result=TEST_OUTPUT=$(step.results.TEST_OUTPUT.path)
    - $(params.args[*])
