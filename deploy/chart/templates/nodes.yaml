{{- if .Values.nodes.enabled }}
{{- $name := printf "%s-nodes" .Release.Name }}
{{- $global := printf "%s-nodes" (include "superfarm.global" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
---
# A role cannot say which node, or which part of it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $global }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  validations:
    - expression: object.metadata.name in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
      message: the agent may change only its own node
    - expression: >-
        object.spec == oldObject.spec
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        {{- range $part := list "labels" "annotations" }}
        {{- range $side := list "object" "oldObject" }}
        && {{ $side }}.metadata.?{{ $part }}.orValue({}).all(key, key in ["io.superfarm.fit", "io.superfarm.unfit"]
        || object.metadata.?{{ $part }}[?key] == oldObject.metadata.?{{ $part }}[?key])
        {{- end }}
        {{- end }}
      message: the agent may change only whether its node is fit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $global }}
spec:
  policyName: {{ $global }}
  validationActions: [Deny]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {{- include "superfarm.selector" . | nindent 6 }}
      app.kubernetes.io/component: nodes
  template:
    metadata:
      labels: {{- include "superfarm.selector" . | nindent 8 }}
        app.kubernetes.io/component: nodes
    spec:
      serviceAccountName: {{ $name }}
      # Only the node's own network has the limits on neighbours. It listens on nothing.
      hostNetwork: true
      {{- include "superfarm.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodes.nodeSelector }}
      {{- $tolerations := .Values.nodes.tolerations }}
      {{- range get .Values.settings "kubernetes.tolerations" | join "," | splitList "," | compact }}
      {{- $tolerations = append $tolerations (dict "key" (regexFind "^[^=:]+" (trim .)) "operator" "Exists") }}
      {{- end }}
      tolerations: {{ toJson $tolerations }}
      containers:
        - name: agent
          image: {{ include "superfarm.sidecar" . | quote }}
          command: [/sf, in-pod, node]
          env:
            - {name: SF_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          startupProbe: {exec: {command: [/sf, in-pod, ready]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 120}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          volumeMounts:
            # Or it would keep each volume mounted that the node had as it started, which then cannot be detached.
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
            - {name: run, mountPath: /run}
      volumes:
        - {name: host, hostPath: {path: {{ quote .Values.nodes.hostPath }}, type: Directory}}
        - {name: run, emptyDir: {medium: Memory}}
{{- end }}
