{{- define "superfarm.selector" -}}
app.kubernetes.io/name: superfarm
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* What belongs to no namespace is named after this one. */}}
{{- define "superfarm.global" -}}
{{ .Release.Namespace }}-{{ .Release.Name }}
{{- end }}

{{- define "superfarm.sidecar" -}}
{{ required "images.sidecar is not set: build deploy/images with --target sidecar, and push it" .Values.images.sidecar }}
{{- end }}

{{- define "superfarm.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.images.pullSecrets }}{name: {{ quote . }}}, {{ end }}]
{{- end }}

{{/* A value as `sf config set` takes it. The kubelet would read $(NAME) as a variable. */}}
{{- define "superfarm.value" -}}
{{ (kindIs "slice" . | ternary (join "," .) (kindIs "string" . | ternary . (toJson .))) | replace "$" "$$" | quote }}
{{- end }}
