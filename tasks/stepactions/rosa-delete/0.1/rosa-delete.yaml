apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: rosa-delete
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Deletes a ROSA cluster and what is its alone.
  params:
    - name: cluster-name
      type: string
      description: The cluster's name.
    - name: credentials
      type: string
      description: The path of the credentials file, such as one in a workspace.
    - name: args
      type: array
      default: []
      description: More arguments for rosa-delete, such as ["--log-format=json"].
  results:
    - name: leftovers
      description: What could not be deleted, shortened to fit; empty when nothing is left.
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
  command: [rosa-delete]
  args:
    - --cluster-name=$(params.cluster-name)
    - --credentials=$(params.credentials)
    - --run-uid=$(PIPELINE_RUN_UID)
    - --run-name=$(PIPELINE_RUN)
    - --task-run-uid=$(context.taskRun.uid)
    - --result=leftovers=$(step.results.leftovers.path)
    - $(params.args[*])
