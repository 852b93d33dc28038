apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: pick-cluster-arch
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Picks the AWS instance type to test a bundle on.
  params:
    - name: bundleImage
      type: string
      description: The bundle image.
  results:
    - name: bundleArch
      description: m6g.large if the bundle supports arm64, otherwise m5.large.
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
    - --result=awsInstanceType=$(step.results.bundleArch.path)
    - $(params.bundleImage)
