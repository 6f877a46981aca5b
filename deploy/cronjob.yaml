# One sync each night, without the service. docs/deployment.md makes the two secrets.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: denodo-purview-bridge-state
spec:
  # It holds the deletion archive and the history, in SQLite. Choose block storage, where file locks work.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: denodo-purview-bridge
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # The bridge retries by itself, and a halted sync needs a person.
      backoffLimit: 0
      # A pod that never starts would otherwise block every later night.
      activeDeadlineSeconds: 72000
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 35
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: sync
              image: registry.example.com/denodo-purview-bridge:0.2.0
              args: [sync, conf/input.json]
              env:
                - name: LOGGING_FORMAT
                  value: json
              resources:
                requests: {cpu: 500m, memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: conf, mountPath: /etc/denodo-purview-bridge/conf, readOnly: true}
                - {name: key, mountPath: /run/bridge, readOnly: true}
                - {name: state, mountPath: /var/lib/denodo-purview-bridge}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: conf
              secret: {secretName: denodo-purview-bridge-conf}
            - name: key
              secret: {secretName: denodo-purview-bridge-key}
            - name: state
              persistentVolumeClaim: {claimName: denodo-purview-bridge-state}
            - name: tmp
              emptyDir: {}
