apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: claim-pipeline
spec:
  description: Runs a test on a cluster from OpenShift CI.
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
    - name: cluster-profile
      default: aws-konflux-prod
      description: The cluster profile that your tenant may use.
  tasks:
    - name: provision
      retries: 1
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/provision-ephemeral-cluster/0.1/provision-ephemeral-cluster.yaml}
      params:
        - {name: ownerName, value: $(context.pipelineRun.name)}
        - {name: ownerUid, value: $(context.pipelineRun.uid)}
        - {name: workflow, value: hypershift-hostedcluster-workflow}
        - {name: clusterProfile, value: $(params.cluster-profile)}
        - {name: ocpVersion, value: $(params.ocp-version)}
    - name: test
      params:
        - {name: secretRef, value: $(tasks.provision.results.secretRef)}
      taskSpec:
        params:
          - name: secretRef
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
          # Your tests go here. The kubeconfig has mode 0600, so they must run as the same user.
          - name: test
            image: registry.invalid/cluster-steps:unpublished
            command: [wait-operators]
            args:
              - --kubeconfig=/workspace/kubeconfig
              - --stable-for=0
              - --min-nodes=2
  finally:
    # It uses no results, so Tekton never skips it.
    - name: deprovision
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/deprovision-ephemeral-cluster/0.1/deprovision-ephemeral-cluster.yaml}
