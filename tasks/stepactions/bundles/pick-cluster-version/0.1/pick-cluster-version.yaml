apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: pick-cluster-version
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Picks the OpenShift version to test a catalog on, from those on offer.
  params:
    - name: fbcFragment
      type: string
      description: The catalog image.
    - name: clusterVersions
      type: array
      description: The versions on offer, such as ["4.19", "4.20"].
  results:
    - name: ocpVersion
      description: The catalog's version if it is on offer, the highest on offer if the catalog's is higher still, and otherwise empty.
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
    - --
    - $(params.clusterVersions[*])
