apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: install-operator
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Installs an operator from a catalog fragment, on the cluster that the Task's KUBECONFIG names.
  params:
    - name: fbcFragment
      type: string
      description: The catalog image to install from.
    - name: bundleImage
      type: string
      description: The bundle image of the version to install.
    - name: packageName
      type: string
      description: The operator's package.
    - name: channelName
      type: string
      description: The channel to subscribe to.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  env:
    # Tekton puts the registry Secrets of the run's service account here.
    - {name: DOCKER_CONFIG, value: /tekton/creds/.docker}
  command: [install-operator]
  args:
    - --catalog=$(params.fbcFragment)
    - --bundle=$(params.bundleImage)
    - --package=$(params.packageName)
    - --channel=$(params.channelName)
    - --install-mode=AllNamespaces,SingleNamespace,OwnNamespace,MultiNamespace
    - --needs=catalog,bundle
