apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata:
  name: wait-ready
  labels:
    app.kubernetes.io/version: "0.1"
spec:
  description: Waits until a claim's cluster is usable, and gives it back on a failure.
  params:
    - name: claimFile
      type: string
      default: "/tekton/home/claim.yaml"
      description: The file that carries the claim from step to step.
    - name: timeout
      type: string
      default: 2h
      description: How long to wait for the cluster.
    - name: waitForOperators
      type: string
      default: "false"
      description: Whether to also wait until the cluster's operators are healthy.
    - name: keepOnFailure
      type: string
      default: "false"
      description: Whether to keep the cluster on a timeout, a failure or a cancellation.
    - name: args
      type: array
      default: []
      description: More arguments for wait-ready, such as ["--log-format=json"].
  results:
    - name: secretRef
      description: The name of the Secret with the keys kubeconfig and kubeAdminPassword.
    - name: apiUrl
      description: The URL of the cluster's API.
    - name: prowJobUrl
      description: The page of the job that runs the cluster.
  image: registry.invalid/cluster-steps:unpublished
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
  command: [wait-ready]
  args:
    - --filename=$(params.claimFile)
    - --out=$(params.claimFile)
    - --release-on-failure
    - --timeout=$(params.timeout)
    - --wait-for-operators=$(params.waitForOperators)
    - --keep-on-failure=$(params.keepOnFailure)
    - --lenient=timeout,wait-for-operators,keep-on-failure
    - --result=secretRef=$(step.results.secretRef.path)
    - --result=apiUrl=$(step.results.apiUrl.path)
    - --result=prowJobUrl=$(step.results.prowJobUrl.path)
    - $(params.args[*])
