apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: get-unreleased-bundle
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Finds a catalog's newest bundle that Red Hat's released index lacks. The run's service account needs a Secret for registry.redhat.io.
  params:
    - name: fbcFragment
      type: string
      description: The catalog image.
    - name: packageName
      type: string
      default: ""
      description: The package. When empty, the only one with unreleased bundles.
    - name: channelName
      type: string
      default: ""
      description: The channel. When empty, the package's default.
  results:
    - name: unreleasedBundle
      description: The bundle's image; empty if there is none.
    - name: packageName
      description: The bundle's package.
    - name: channelName
      description: The bundle's channel.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  env:
    # Tekton puts the registry Secrets of the run's service account here.
    - {name: DOCKER_CONFIG, value: /tekton/creds/.docker}
  command: [inspect-catalog]
  args:
    - --unreleased
    - --package=$(params.packageName)
    - --channel=$(params.channelName)
    - --result=bundleImage=$(step.results.unreleasedBundle.path)
    - --result=package=$(step.results.packageName.path)
    - --result=channel=$(step.results.channelName.path)
    - $(params.fbcFragment)
