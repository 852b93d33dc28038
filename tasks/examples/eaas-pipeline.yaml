apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: eaas-pipeline
spec:
  description: Runs a test on the kind of cluster that EaaS, Konflux's older cluster service, used to make.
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
      description: The OpenShift version. 4.20 means the newest stable 4.20.z.
    - name: instance-type
      default: m6g.large
      description: The instance type of the nodes. This was EaaS's default, and it is an arm64 machine.
    - name: node-arch
      default: arm64
      description: The architecture of instance-type, arm64 for m6g and amd64 for m5. Change the two together.
    - name: fips
      default: "false"
      description: Whether to turn FIPS mode on.
    - name: cluster-profile
      default: aws-konflux-prod
      description: The cluster profile that your tenant may use.
  tasks:
    - name: provision
      # Longer than the Task's own 2h, so that the Task ends first and says why.
      timeout: 2h10m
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
        - {name: nodeType, value: $(params.instance-type)}
        - {name: nodeArch, value: $(params.node-arch)}
        - {name: nodeCount, value: "3"}
        - {name: fips, value: $(params.fips)}
        # OpenShift CI publishes env. Put your imageContentSources in place of this list, or delete the entry.
        - name: env
          value: |
            HOSTED_MANAGEMENT_CLUSTER: hosted-mgmt2
            IMAGE_CONTENT_SOURCES: |
              - source: registry.example.invalid/your-product
                mirrors:
                  - mirror.example.invalid/your-product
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
          # Images that they start on the cluster must be built for node-arch.
          - name: test
            image: registry.invalid/cluster-steps:unpublished
            command: [wait-operators]
            args:
              - --kubeconfig=/workspace/kubeconfig
              - --stable-for=0
              - --min-nodes=3
              - --timeout=10m
  finally:
    # It uses no results, so Tekton never skips it.
    - name: deprovision
      # Longer than the Task's own 2h, after a gather and a push of 5m each.
      timeout: 2h20m
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.catalog-url)}
          - {name: revision, value: $(params.catalog-revision)}
          - {name: pathInRepo, value: tasks/deprovision-ephemeral-cluster/0.1/deprovision-ephemeral-cluster.yaml}
