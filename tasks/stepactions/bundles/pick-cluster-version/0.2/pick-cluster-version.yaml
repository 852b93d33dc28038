apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: pick-cluster-version
  labels:
    app.kubernetes.io/version: "0.2"
spec:
  description: Tells which OpenShift version a catalog is for.
  params:
    - name: fbcFragment
      type: string
      description: The catalog image.
  results:
    - name: ocpVersion
      description: The version, such as 4.20. Of several, the highest.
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
    - --only-ocp-version
    - --result=ocpVersion=$(step.results.ocpVersion.path)
    - $(params.fbcFragment)
