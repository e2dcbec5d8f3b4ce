{{- /* The secret with which KEDA and Prometheus read the metrics of a private site. */ -}}
{{- $this := list . "metrics" }}
{{- if include "kerneljudge.guardsMetrics" . }}
{{- if not .Values.metrics.existingSecret }}
{{- $drawn := lookup "v1" "Secret" .Release.Namespace (include "kerneljudge.name" $this) }}
---
apiVersion: v1
kind: Secret
{{ include "kerneljudge.metadata" $this }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $drawn }}
{{- end }}
{{- if .Values.keda.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
{{ include "kerneljudge.metadata" $this }}
spec:
  secretTargetRef:
    - { parameter: token, name: {{ include "kerneljudge.secretName" $this | quote }}, key: token }
{{- end }}
{{- end }}
