apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: push-artifacts
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Adds a folder to an OCI artifact, with its credentials hidden.
  params:
    - name: folder
      type: string
      description: The folder whose contents are pushed.
    - name: ociContainer
      type: string
      description: The artifact, as registry/repository:tag.
    - name: ociCredentials
      type: string
      default: ""
      description: The path of a docker config, such as one in a workspace.
    - name: args
      type: array
      default: []
      description: More arguments for push-artifacts, such as ["--log-format=json"].
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  command: [push-artifacts]
  args:
    - --oci-container=$(params.ociContainer)
    - --oci-credentials=$(params.ociCredentials)
    - $(params.folder)
    - $(params.args[*])
