apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: rosa-pipeline
spec:
  description: Runs a test on a ROSA cluster with hosted control planes.
  params:
    - name: catalog-url
      description: Your fork of cluster-steps, in which you have run make publish.
    - name: catalog-revision
      default: main
      description: Its branch, tag or commit.
    - name: SNAPSHOT
      default: "{}"
      description: What Konflux asks to have tested.
    - name: ocp-version
      default: "4.20"
      description: The OpenShift version.
    - name: cloud-secret
      default: konflux-test-infra
      description: The Secret with the ROSA credentials.
    - name: cloud-key
      default: cloud-credentials
      description: Their key in that Secret.
  tasks:
    - name: name
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-metadata/0.1/rosa-hcp-metadata.yaml}
    - name: provision
      # For each attempt. It is longer than the Task's own 60m for the cluster and 50m for its operators.
      timeout: 2h
      retries: 1
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-provision/0.2/rosa-hcp-provision.yaml}
      params:
        - {name: cluster-name, value: $(tasks.name.results.cluster-name)}
        - {name: konflux-test-infra-secret, value: $(params.cloud-secret)}
        - {name: cloud-credential-key, value: $(params.cloud-key)}
        - {name: ocp-version, value: $(params.ocp-version)}
        - {name: machine-type, value: m5.2xlarge}
        - {name: omit-password, value: "true"}
    - name: test
      params:
        - {name: secretRef, value: $(tasks.provision.results.secretRef)}
        # A step's resolver sees only the params that its own Task declares, not the Pipeline's.
        - {name: catalog-url, value: $(params.catalog-url)}
        - {name: catalog-revision, value: $(params.catalog-revision)}
      taskSpec:
        params:
          - name: secretRef
          - name: catalog-url
          - name: catalog-revision
        stepTemplate:
          computeResources:
            requests: {cpu: 50m, memory: 64Mi}
        steps:
          - name: kubeconfig
            ref:
              resolver: git
              params:
                - {name: url, value: $(params.catalog-url)}
                - {name: revision, value: $(params.catalog-revision)}
                - {name: pathInRepo, value: tasks/stepactions/export-secret/0.1/export-secret.yaml}
            params:
              - {name: secretRef, value: $(params.secretRef)}
              - {name: out, value: /workspace/kubeconfig}
              - {name: mode, value: "0644"}
          # Your tests go here. The kubeconfig has mode 0644, so they may run as any user.
          - name: test
            image: registry.invalid/cluster-steps:unpublished
            command: [wait-operators]
            args:
              - --kubeconfig=/workspace/kubeconfig
              - --stable-for=0
              - --min-nodes=2
              - --timeout=10m
  finally:
    # It uses no result of the provision task, so a failure there does not skip it.
    - name: deprovision
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/rosa/hosted-cp/rosa-hcp-deprovision/0.2/rosa-hcp-deprovision.yaml}
      params:
        - {name: cluster-name, value: $(tasks.name.results.cluster-name)}
        - {name: konflux-test-infra-secret, value: $(params.cloud-secret)}
        - {name: cloud-credential-key, value: $(params.cloud-key)}
