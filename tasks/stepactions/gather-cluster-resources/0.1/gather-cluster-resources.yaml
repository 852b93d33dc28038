apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: gather-cluster-resources
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: >-
    Saves a cluster's state to a folder, with its credentials hidden. It takes the params of the StepAction of this name
    in tekton-integration-catalog, and like that one it does not fail the Task when the cluster cannot be read.
  params:
    - name: credentials
      type: string
      description: The name of the Task's volume that holds the kubeconfig. With oc-login-command, any volume will do.
    - name: kubeconfig
      type: string
      default: ""
      description: The kubeconfig's path inside that volume.
    - name: oc-login-command
      type: string
      default: ""
      description: An oc login line, for when kubeconfig is empty. It is parsed and never run.
    - name: gather-urls
      type: array
      default: []
      description: Has no effect. The scripts that it names are never fetched or run, and the log says so.
    - name: artifact-dir
      type: string
      default: /workspace
      description: The folder to write. A relative path starts at /workspace.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  workingDir: /workspace
  env:
    - name: OC_LOGIN_COMMAND
      value: $(params.oc-login-command)
  volumeMounts:
    - name: $(params.credentials)
      mountPath: /credentials
      readOnly: true
  command: [gather-cluster]
  args:
    - --kubeconfig-dir=/credentials
    - --kubeconfig=$(params.kubeconfig)
    - --out-dir=$(params.artifact-dir)
    - --always-pass
    - --
    - $(params.gather-urls[*])
