apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: create-claim
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Creates or adopts the claim in a file. Pass --wait in args to wait in the same step.
  params:
    - name: claimFile
      type: string
      default: "/tekton/home/claim.yaml"
      description: The file that carries the claim from step to step.
    - name: ttl
      type: string
      default: ""
      description: >-
        How long the cluster is wanted, such as 3h. It counts from the claim's creation, or with --wait from when the
        cluster is usable. A sweep may take the cluster afterwards.
    - name: args
      type: array
      default: []
      description: More arguments for create-claim, such as ["--log-format=json"].
  results:
    - name: testPlatformClusterClaimName
      description: The claim's name.
    - name: testPlatformClusterClaimNamespace
      description: The claim's namespace.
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
  command: [create-claim]
  args:
    - --filename=$(params.claimFile)
    - --out=$(params.claimFile)
    - --run-uid=$(PIPELINE_RUN_UID)
    - --ttl=$(params.ttl)
    - --release-on-failure
    - --result=testPlatformClusterClaimName=$(step.results.testPlatformClusterClaimName.path)
    - --result=testPlatformClusterClaimNamespace=$(step.results.testPlatformClusterClaimNamespace.path)
    - $(params.args[*])
