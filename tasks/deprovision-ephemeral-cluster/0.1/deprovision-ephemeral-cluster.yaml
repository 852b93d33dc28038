apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: deprovision-ephemeral-cluster
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Gives claimed clusters back and waits for their teardown. In a finally task it needs no params.
  params:
    - name: testPlatformClusterClaimName
      type: string
      default: ""
      description: The claim's name, which covers its retries. When empty, every claim that this PipelineRun made.
    - name: testPlatformClusterClaimNamespace
      type: string
      default: ""
      description: The claim's namespace, if not the run's.
    - name: timeout
      type: string
      default: 2h
      description: >-
        How long to wait for the teardown, not counting the gather, the push and the hold. Give the task a longer
        timeout in Tekton.
    - name: noWait
      type: string
      default: "false"
      description: Whether to ask for the teardown without waiting for it.
    - name: pipelineAggregateStatus
      type: string
      default: "None"
      description: >-
        The pipeline's tasks.status. State is gathered unless it is Succeeded, and the hold applies if it is Failed.
    - name: hold
      type: string
      default: ""
      description: >-
        How long to keep the cluster of a failed run for debugging. OpenShift CI ends a cluster about 2h after its
        install, or after the provision Task's waitForTearDownTimeout, whatever this says. A cancelled run holds
        nothing.
    - name: taskReasons
      type: string
      default: ""
      description: >-
        The tasks.NAME.reason of the pipeline's tasks, comma-separated. They stop the hold of a cancelled run when the
        service account may not read PipelineRuns.
    - name: ociContainer
      type: string
      default: ""
      description: The OCI artifact that receives the cluster's state. When empty, nothing is gathered.
    - name: ociCredentialsSecret
      type: string
      default: oci-credentials
      description: The Secret with the credentials for ociContainer.
    - name: ociCredentialsSecretKey
      type: string
      default: ".dockerconfigjson"
      description: The key of the docker config in that Secret.
  results:
    - name: failureCause
      description: One line that says why the Task failed; empty on success.
  volumes:
    - name: oci-credentials
      secret:
        secretName: $(params.ociCredentialsSecret)
        optional: true
  stepTemplate:
    computeResources:
      requests: {cpu: 50m, memory: 128Mi}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    # One process gathers, pushes, holds and releases, so a cancellation at any point still gives the cluster back.
    - name: deprovision-ephemeral-cluster
      image: registry.invalid/cluster-steps:unpublished
      env:
        - name: PIPELINE_RUN_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['tekton.dev/pipelineRunUID']
        - name: PIPELINE_RUN
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['tekton.dev/pipelineRun']
      volumeMounts:
        - {name: oci-credentials, mountPath: /oci-credentials, readOnly: true}
      command: [release-claim]
      args:
        - --namespace=$(params.testPlatformClusterClaimNamespace)
        - --run-uid=$(PIPELINE_RUN_UID)
        - --run-name=$(PIPELINE_RUN)
        - --timeout=$(params.timeout)
        - --no-wait=$(params.noWait)
        - --pipeline-aggregate-status=$(params.pipelineAggregateStatus)
        - --hold=$(params.hold)
        - --task-reasons=$(params.taskReasons)
        - --oci-container=$(params.ociContainer)
        - --oci-credentials=/oci-credentials/$(params.ociCredentialsSecretKey)
        - --artifacts-dir=/workspace/artifacts
        - --lenient=timeout,no-wait
        - --out=/dev/null
        - --result=failureCause=$(results.failureCause.path)
        - --
        - $(params.testPlatformClusterClaimName)
