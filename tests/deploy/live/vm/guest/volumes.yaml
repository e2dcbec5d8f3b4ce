# For the PostgreSQL of two releases of the chart. `kubernetes start` makes the folders.
apiVersion: v1
kind: PersistentVolume
metadata: { name: database-1 }
spec:
  capacity: { storage: 50Gi }
  accessModes: [ReadWriteOnce]
  hostPath: { path: /var/lib/cluster/database-1 }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: database-2 }
spec:
  capacity: { storage: 50Gi }
  accessModes: [ReadWriteOnce]
  hostPath: { path: /var/lib/cluster/database-2 }
