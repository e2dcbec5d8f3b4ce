{{/* Helpers that take a list take the root context first. */}}

{{- define "kerneljudge.prefix" -}}
{{- ternary .Release.Name (printf "%s-kerneljudge" .Release.Name) (contains "kerneljudge" .Release.Name) | trunc 36 | trimSuffix "-" -}}
{{- end }}

{{/* root, component */}}
{{- define "kerneljudge.name" -}}
{{- include "kerneljudge.prefix" (first .) }}-{{ last . -}}
{{- end }}

{{- define "kerneljudge.release" -}}
app.kubernetes.io/name: kerneljudge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* root, component */}}
{{- define "kerneljudge.selector" -}}
{{ include "kerneljudge.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* root, component */}}
{{- define "kerneljudge.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "kerneljudge.name" . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "kerneljudge.selector" . | nindent 4 }}
    app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* Not empty if /metrics needs a secret, and KEDA or Prometheus must be given it. */}}
{{- define "kerneljudge.guardsMetrics" -}}
{{- $private := has (lower (toString .Values.settings.PRIVATE)) (list "true" "t" "1" "yes" "y" "on") -}}
{{- if and $private (or .Values.keda.enabled .Values.serviceMonitor.enabled .Values.metrics.existingSecret) }}yes{{ end -}}
{{- end }}

{{/* root, "postgresql", "redis" or "metrics" */}}
{{- define "kerneljudge.secretName" -}}
{{- (get (first .).Values (last .)).existingSecret | default (include "kerneljudge.name" .) -}}
{{- end }}
