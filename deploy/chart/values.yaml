# Both are built from deploy/images, and pushed to a registry of yours.
images:
  daemon: ""
  sidecar: ""
  pullSecrets: []

daemon:
  # Off, the chart makes only an account for a daemon that runs outside the cluster.
  enabled: true
  # The farm home. Its claim outlasts an uninstall, as the Androids' do.
  storageClass: ""
  size: 20Gi
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "4", memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# Set at each start of the daemon, as by `sf config set KEY VALUE`. For example:
#   kubernetes.storage_class: fast
#   kubernetes.tolerations: [dedicated=android:NoSchedule]
settings: {}

rbac:
  # Let the farm list nodes and storage classes, for `sf doctor` and capacity. It runs without.
  readCluster: true

# The DaemonSet that loads binder, raises the kernel's limits, and labels each node io.superfarm.fit=true or false.
nodes:
  enabled: true
  nodeSelector: {kubernetes.io/os: linux}
  # Besides the taints of the setting kubernetes.tolerations.
  tolerations: []
  # Where a node has its root.
  hostPath: /

# A ConfigMap with dashboard.json, labelled for Grafana's sidecar to find.
dashboard:
  enabled: false
