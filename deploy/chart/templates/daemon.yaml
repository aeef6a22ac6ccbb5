{{- if .Values.daemon.enabled }}
{{- $image := required "images.daemon is not set: build deploy/images with --target daemon, and push it" .Values.images.daemon }}
{{- $settings := dict "android.runtime" "kubernetes" "kubernetes.sidecar_image" (include "superfarm.sidecar" .) "kubernetes.pull_secrets" .Values.images.pullSecrets }}
{{- range $key, $value := .Values.settings }}
{{- if kindIs "map" $value }}{{ fail (printf "settings.%s: give each setting by its whole name, as in `kubernetes.volume_gb: 16`" $key) }}{{ end }}
{{- $_ := set $settings $key $value }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "superfarm.selector" . | nindent 4 }}
spec:
  selector: {{- include "superfarm.selector" . | nindent 4 }}
    app.kubernetes.io/component: daemon
  ports:
    - {name: http, port: 7700}
---
# A StatefulSet never runs two, and the farm home takes one daemon.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}
  # Otherwise a pod that fails on a wrong setting is not replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "superfarm.selector" . | nindent 6 }}
      app.kubernetes.io/component: daemon
  template:
    metadata:
      labels: {{- include "superfarm.selector" . | nindent 8 }}
        app.kubernetes.io/component: daemon
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      {{- include "superfarm.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.daemon.nodeSelector }}
      tolerations: {{ toJson .Values.daemon.tolerations }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        # Or each start would open the farm's secrets to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: settings
          image: {{ quote $image }}
          command: [sh, -ec, 'while [ $# -gt 0 ]; do /sf config set -- "$1" "$2"; shift 2; done', sh]
          args:
            {{- range $key, $value := $settings }}
            - {{ quote $key }}
            - {{ include "superfarm.value" $value }}
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.daemon.resources }}
          securityContext: &confined
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: farm, mountPath: /farm}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: daemon
          image: {{ quote $image }}
          args: [serve, --host, 0.0.0.0, --port, "7700"]
          ports:
            - {name: http, containerPort: 7700}
          {{- $probe := dict "path" "/api/health" "port" "http" "scheme" (hasKey $settings "server.tls_cert" | ternary "HTTPS" "HTTP") | toJson }}
          startupProbe: {httpGet: {{ $probe }}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 300}
          readinessProbe: {httpGet: {{ $probe }}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {{ $probe }}, timeoutSeconds: 10, failureThreshold: 6}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.daemon.resources }}
          securityContext: *confined
          volumeMounts: *mounts
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: farm
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.daemon.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.daemon.size }}}
{{- end }}
