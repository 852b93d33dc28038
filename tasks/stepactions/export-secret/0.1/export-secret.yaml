apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: export-secret
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Writes a cluster's kubeconfig to a file for later steps.
  params:
    - name: secretRef
      type: string
      description: The Secret with the cluster's kubeconfig, which both provision Tasks give as a result.
    - name: out
      type: string
      description: The file to write.
    - name: contextName
      type: string
      default: ""
      description: A name for the kubeconfig's context.
    - name: merge
      type: string
      default: "false"
      description: Whether to add the context to the kubeconfig in out.
    - name: mode
      type: string
      default: ""
      description: >-
        The file's mode in octal, quoted. When empty it is 0600; with 0644 a step that runs as another user can read the
        file.
    - name: args
      type: array
      default: []
      description: More arguments for export-secret, such as ["--log-format=json"].
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  command: [export-secret]
  args:
    - --secret-ref=$(params.secretRef)
    - --out=$(params.out)
    - --context-name=$(params.contextName)
    - --merge=$(params.merge)
    - --mode=$(params.mode)
    - --needs=out
    - $(params.args[*])
