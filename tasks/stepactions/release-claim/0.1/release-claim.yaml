apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: release-claim
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Gives claimed clusters back.
  params:
    - name: claim
      type: string
      default: ""
      description: The claim's name, which covers its retries. When empty, every claim that this PipelineRun made.
    - name: timeout
      type: string
      default: 2h
      description: How long to wait for the teardown.
    - name: noWait
      type: string
      default: "false"
      description: Whether to ask for the teardown without waiting for it.
    - name: args
      type: array
      default: []
      description: More arguments for release-claim, such as ["--log-format=json"].
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  env:
    - name: PIPELINE_RUN_UID
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['tekton.dev/pipelineRunUID']
    - name: PIPELINE_RUN
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['tekton.dev/pipelineRun']
  command: [release-claim]
  args:
    - --run-uid=$(PIPELINE_RUN_UID)
    - --run-name=$(PIPELINE_RUN)
    - --out=/dev/null
    - --timeout=$(params.timeout)
    - --no-wait=$(params.noWait)
    - --lenient=timeout,no-wait
    - $(params.claim)
    - $(params.args[*])
