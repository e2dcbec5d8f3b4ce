# For the chart's PostgreSQL. `kubernetes start` makes the folder.
apiVersion: v1
kind: PersistentVolume
metadata: { name: database }
spec:
  capacity: { storage: 50Gi }
  accessModes: [ReadWriteOnce]
  hostPath: { path: /var/lib/cluster/database }
