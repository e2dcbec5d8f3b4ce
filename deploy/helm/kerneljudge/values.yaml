# Build both images from deploy/Dockerfile, and push them where the cluster can pull them.
images:
  server: kerneljudge-server
  worker: kerneljudge-worker
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# KERNELJUDGE_* variables without their prefix, for every pod, such as SIGN_UP: invitation or PRIVATE: true.
# OWN_CONTAINER: true lets compute-sanitizer and Nsight Compute run in pods: see docs/sandbox.md.
settings: {}

server:
  replicas: 2
  # A Secret whose keys become the server's variables, such as KERNELJUDGE_OIDC_CLIENT_SECRET.
  existingSecret: ""
  # The proxies whose X-Forwarded-For is believed. Narrow it to the ingress controller's addresses.
  trustedProxies: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2Gi }

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false
  className: ""
  host: ""
  # The name of a TLS Secret. Empty: plain HTTP.
  tlsSecret: ""
  # Uploads reach 32 MiB, and live status is an event stream that must not be buffered.
  annotations: {}

sweeper:
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

# Like server, sweeper, the pools and the bundled services, they also take nodeSelector, tolerations and affinity.
builders:
  replicas: 2
  # With keda.enabled, the pool scales between replicas and this.
  maxReplicas: 8
  resources:
    requests: { cpu: "2", memory: 6Gi }
    limits: { memory: 12Gi }

# One pool of runners for each board. Its key is the board's name. Set `cpu: null` to do without that one.
pools:
  cpu:
    replicas: 1
    resources:
      requests: { cpu: "2", memory: 10Gi }
      limits: { cpu: "2", memory: 10Gi }
  # emulated:                    # runs CUDA on processors, untimed
  #   replicas: 2
  # h100-sxm:
  #   gpu: nvidia.com/gpu        # or a MIG resource, such as nvidia.com/mig-1g.10gb; each pod gets one
  #   replicas: 8
  #   maxReplicas: 16
  #   runtimeClassName: nvidia
  #   nodeSelector: { nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3 }
  #   tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]

workers:
  # How long the job in hand may go on once its pod is asked to stop.
  drainSeconds: 900
  scratchSize: 20Gi
  # For a pool that gives none. A worker with no memory limit gets its request as one: sandboxes are sized from it.
  resources:
    requests: { cpu: "4", memory: 16Gi }

postgresql:
  bundled: true
  # Bundled: a Secret with the key `password`, of letters and digits; empty draws one. External: one with the key `url`.
  existingSecret: ""
  image: postgres:17
  maxConnections: 300
  storage: 50Gi
  storageClassName: ""
  resources:
    requests: { cpu: "1", memory: 2Gi }

redis:
  bundled: true
  # As for postgresql.
  existingSecret: ""
  image: redis:7.4
  resources:
    requests: { cpu: 100m, memory: 128Mi }

networkPolicy:
  enabled: true
  # Who may reach the server, as NetworkPolicy peers. Empty: anyone.
  serverFrom: []
  # Where the server may go besides its database and broker: sign-in providers.
  serverEgress:
    - ports: [{ port: 443 }]
  # How every pod reaches an external PostgreSQL or Redis. Narrow these with `to`.
  postgresqlEgress:
    - ports: [{ port: 5432 }]
  redisEgress:
    - ports: [{ port: 6379 }]

keda:
  enabled: false
  # Queued plus running jobs for each pod.
  jobsPerWorker: 4
  cooldownSeconds: 600

metrics:
  # With settings.PRIVATE: a Secret whose key `token` lets KEDA and Prometheus read /metrics. Empty draws one.
  existingSecret: ""

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
