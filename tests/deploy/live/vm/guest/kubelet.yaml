apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
clusterDNS: [10.0.2.15]
clusterDomain: cluster.local
resolvConf: ""
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
runtimeRequestTimeout: 15m
# Measuring disks is slow under emulation, and an image that was collected could not be pulled again.
localStorageCapacityIsolation: false
volumeStatsAggPeriod: 1h
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 50Mi }
