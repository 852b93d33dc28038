# The backstop for runs that were killed. Read the plan of a run without --delete first.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: rosa-sweep
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          volumes:
            - name: credentials
              secret: {secretName: konflux-test-infra}
          containers:
            - name: sweep
              image: registry.invalid/cluster-steps:unpublished
              command: [rosa-sweep]
              # Longer than your longest run with its hold.
              args: [--credentials=/credentials/cloud-credentials, --older-than=8h, --timeout=50m, --delete]
              volumeMounts:
                - {name: credentials, mountPath: /credentials, readOnly: true}
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
