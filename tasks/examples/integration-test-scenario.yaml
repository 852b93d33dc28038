# Runs the claim Pipeline for each Snapshot of a Konflux application. Put in your application's name.
apiVersion: appstudio.redhat.com/v1beta2
kind: IntegrationTestScenario
metadata:
  name: e2e
  # Konflux's defaults are 4h, 2h and 6h. These leave room for a Task to end first, say why, and give its cluster back.
  annotations:
    # Two attempts at provisioning of 2h each, and then your tests.
    test.appstudio.openshift.io/tasks_timeout: 6h
    # The teardown's 2h, after a gather and a push of 5m each. Add your hold, if you set one.
    test.appstudio.openshift.io/finally_timeout: 2h30m
    # Tekton skips finally when this runs out, so it is more than the sum of the other two.
    test.appstudio.openshift.io/pipeline_timeout: 9h
spec:
  application: your-application
  params:
    # Put in your fork, here and as the url below. A release's copy of this file names bundles and needs no fork.
    - {name: catalog-url, value: "https://git.example.invalid/your-team/cluster-steps"}
  resolverRef:
    resolver: git
    params:
      - {name: url, value: "https://git.example.invalid/your-team/cluster-steps"}
      - {name: revision, value: main}
      - {name: pathInRepo, value: tasks/examples/claim-pipeline.yaml}
