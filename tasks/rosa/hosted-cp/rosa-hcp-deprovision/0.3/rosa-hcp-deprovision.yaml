apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: collect-artifacts-deprovision-rosa
  labels:
    app.kubernetes.io/version: "0.3"
spec:
  description: >-
    Saves the state of a failed run's ROSA cluster, then deletes the cluster with its roles and OIDC config. It needs
    only the name and the credentials.
  params:
    - name: test-name
      type: string
      default: ""
      description: Not used; accepted so that existing pipelines keep working.
    - name: ocp-login-command
      type: string
      default: ""
      description: How to log in to gather state. Without a password in it, the provision Task's Secret is used.
    - name: oci-container
      type: string
      default: ""
      description: The OCI artifact that receives the cluster's state. When empty, nothing is gathered.
    - name: cluster-name
      type: string
      description: The cluster's name.
    - name: konflux-test-infra-secret
      type: string
      description: The Secret with the cloud credentials.
    - name: cloud-credential-key
      type: string
      description: The key of the credentials file in that Secret.
    - name: pipeline-aggregate-status
      type: string
      default: "None"
      description: >-
        The pipeline's tasks.status. State is gathered unless it is Succeeded, and the hold applies if it is Failed.
    - name: oidc-config-id
      type: string
      default: ""
      description: The cluster's OIDC config; it is found without this in all but rare cases.
    - name: oci-credentials-secret
      type: string
      default: oci-credentials
      description: The Secret with the credentials for oci-container.
    - name: oci-credentials-secret-key
      type: string
      default: ".dockerconfigjson"
      description: The key of the docker config in that Secret.
    - name: timeout
      type: string
      default: 45m
      description: How long the delete may take, not counting the gather, the push and the hold.
    - name: hold
      type: string
      default: ""
      description: >-
        How long to keep the cluster of a failed run for debugging, 24h at most. A cancelled run holds nothing.
    - name: task-reasons
      type: string
      default: ""
      description: >-
        The tasks.NAME.reason of the pipeline's tasks, comma-separated. They stop the hold of a cancelled run when the
        service account may not read PipelineRuns.
    - name: fail-on-leftovers
      type: string
      default: "false"
      description: >-
        Whether something that is left once the cluster is deleted, such as a role, fails the Task. A cluster that may
        still be running always fails it.
    - name: force
      type: string
      default: "false"
      description: Whether to delete the cluster even if this run did not make it, such as another run's or a person's.
  results:
    - name: leftovers
      description: What could not be deleted, shortened to fit; empty when nothing is left.
    - name: failure-cause
      description: One line that says why the Task failed; empty on success.
  volumes:
    - name: credentials
      secret:
        secretName: $(params.konflux-test-infra-secret)
    - name: oci-credentials
      secret:
        secretName: $(params.oci-credentials-secret)
        optional: true
  stepTemplate:
    computeResources:
      requests: {cpu: 50m, memory: 128Mi}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    # One process gathers, pushes, holds and deletes, so a cancellation at any point still gives the cluster back.
    - name: deprovision-rosa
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
        - name: OC_LOGIN_COMMAND
          value: $(params.ocp-login-command)
      volumeMounts:
        - {name: credentials, mountPath: /credentials, readOnly: true}
        - {name: oci-credentials, mountPath: /oci-credentials, readOnly: true}
      command: [rosa-delete]
      args:
        - --oidc=per-cluster
        - --credentials=/credentials/$(params.cloud-credential-key)
        - --cluster-name=$(params.cluster-name)
        - --oidc-config-id=$(params.oidc-config-id)
        - --timeout=$(params.timeout)
        - --pipeline-aggregate-status=$(params.pipeline-aggregate-status)
        - --hold=$(params.hold)
        - --task-reasons=$(params.task-reasons)
        - --oci-container=$(params.oci-container)
        - --oci-credentials=/oci-credentials/$(params.oci-credentials-secret-key)
        - --artifacts-dir=/workspace/artifacts
        - --fail-on-leftovers=$(params.fail-on-leftovers)
        - --force=$(params.force)
        - --namespace=$(context.taskRun.namespace)
        - --run-uid=$(PIPELINE_RUN_UID)
        - --run-name=$(PIPELINE_RUN)
        - --task-run-uid=$(context.taskRun.uid)
        - --lenient=timeout,fail-on-leftovers,force
        - --result=leftovers=$(results.leftovers.path)
        - --result=failure-cause=$(results.failure-cause.path)
