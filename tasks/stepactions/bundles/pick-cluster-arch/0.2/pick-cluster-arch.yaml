apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: pick-cluster-arch
  labels:
    app.kubernetes.io/version: "0.2"
spec:
  description: Picks the architecture and the AWS instance type to test a bundle on.
  params:
    - name: bundleImage
      type: string
      description: The bundle image.
  results:
    - name: arch
      description: arm64 if the bundle supports it, otherwise amd64.
    - name: awsInstanceType
      description: m6g.large for arm64, and m5.large for amd64.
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
    - --result=arch=$(step.results.arch.path)
    - --result=awsInstanceType=$(step.results.awsInstanceType.path)
    - $(params.bundleImage)
