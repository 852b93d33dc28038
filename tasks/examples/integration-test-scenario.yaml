# Runs the claim Pipeline for each Konflux snapshot. Put in your application and, twice, your fork.
apiVersion: appstudio.redhat.com/v1beta2
kind: IntegrationTestScenario
metadata:
  name: e2e
spec:
  application: your-application
  params:
    - {name: catalog-url, value: "https://git.example.invalid/your-team/cluster-steps"}
  resolverRef:
    resolver: git
    params:
      - {name: url, value: "https://git.example.invalid/your-team/cluster-steps"}
      - {name: revision, value: main}
      - {name: pathInRepo, value: tasks/examples/claim-pipeline.yaml}
