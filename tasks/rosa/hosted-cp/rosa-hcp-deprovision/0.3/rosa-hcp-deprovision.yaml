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
      default: 60m
      description: How long the delete may take.
    - name: hold
      type: string
      default: ""
      description: How long to keep the cluster of a failed run for debugging, 24h at most.
    - name: fail-on-leftovers
      type: string
      default: "false"
      description: Whether anything that could not be deleted fails the Task.
    - name: force
      type: string
      default: "false"
      description: Whether to delete a cluster that another run owns.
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
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  steps:
    - name: collect-artifacts
      image: registry.invalid/cluster-steps:unpublished
      onError: continue
      when:
        - {input: $(params.pipeline-aggregate-status), operator: notin, values: [Succeeded]}
        - {input: $(params.oci-container), operator: notin, values: [""]}
      env:
        - name: OC_LOGIN_COMMAND
          value: $(params.ocp-login-command)
      command: [gather-cluster]
      args:
        - --cluster-name=$(params.cluster-name)
        - --needs=cluster-name
        - --out-dir=/workspace/artifacts/cluster-artifacts
    - name: push-artifacts
      image: registry.invalid/cluster-steps:unpublished
      onError: continue
      when:
        - {input: $(params.pipeline-aggregate-status), operator: notin, values: [Succeeded]}
        - {input: $(params.oci-container), operator: notin, values: [""]}
      volumeMounts:
        - {name: oci-credentials, mountPath: /oci-credentials, readOnly: true}
      command: [push-artifacts]
      args:
        - --oci-container=$(params.oci-container)
        - --oci-credentials=/oci-credentials/$(params.oci-credentials-secret-key)
        - /workspace/artifacts
    - name: deprovision-rosa
      image: registry.invalid/cluster-steps:unpublished
      env:
        - name: PIPELINE_RUN_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['tekton.dev/pipelineRunUID']
      volumeMounts:
        - {name: credentials, mountPath: /credentials, readOnly: true}
      command: [rosa-delete]
      args:
        - --oidc=per-cluster
        - --credentials=/credentials/$(params.cloud-credential-key)
        - --cluster-name=$(params.cluster-name)
        - --oidc-config-id=$(params.oidc-config-id)
        - --timeout=$(params.timeout)
        - --pipeline-aggregate-status=$(params.pipeline-aggregate-status)
        - --hold=$(params.hold)
        - --fail-on-leftovers=$(params.fail-on-leftovers)
        - --force=$(params.force)
        - --namespace=$(context.taskRun.namespace)
        - --run-uid=$(PIPELINE_RUN_UID)
        - --task-run-uid=$(context.taskRun.uid)
        - --lenient=timeout,fail-on-leftovers,force
        - --result=leftovers=$(results.leftovers.path)
        - --result=failure-cause=$(results.failure-cause.path)
