{{- range $name, $pool := merge (dict "builders" .Values.builders) .Values.pools }}
{{- if $pool }}
{{- $builds := eq $name "builders" }}
{{- if and (not $builds) (ne (empty $pool.gpu) (has $name (list "cpu" "emulated"))) }}
{{- fail (printf "pools.%s: every pool but those called cpu and emulated needs `gpu`, such as nvidia.com/gpu." $name) }}
{{- end }}
{{- $this := list $ (ternary "builder" (printf "runner-%s" (replace "." "-" $name)) $builds) }}
{{- $scales := and $.Values.keda.enabled (gt (int $pool.maxReplicas) (int $pool.replicas)) }}
{{- $resources := deepCopy ($pool.resources | default $.Values.workers.resources) }}
{{- with dig "requests" "memory" "" $resources }}
{{- $resources = merge $resources (dict "limits" (dict "memory" .)) }}
{{- end }}
{{- with $pool.gpu }}
{{- $resources = mergeOverwrite $resources (dict "limits" (dict . 1)) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "kerneljudge.metadata" $this }}
spec:
  {{- if not $scales }}
  replicas: {{ $pool.replicas }}
  {{- end }}
  strategy:
    {{- /* There is no spare GPU for a surge. */}}
    rollingUpdate: { maxSurge: 0, maxUnavailable: 25% }
  {{- include "kerneljudge.template" $this | nindent 2 }}
      {{- include "kerneljudge.pod" (list $ $pool 10001) | nindent 6 }}
      terminationGracePeriodSeconds: {{ $.Values.workers.drainSeconds }}
      volumes:
        - { name: scratch, emptyDir: { sizeLimit: {{ $.Values.workers.scratchSize }} } }
        - { name: cache, emptyDir: {} }
      containers:
        - name: worker
          {{- if $builds }}
          args: [kerneljudge, worker, --device, none, --builders, "1"]
          {{- else }}
          args: [kerneljudge, worker, --device, {{ if $pool.gpu }}cuda{{ else }}{{ $name }}{{ end }}, --builders, "0"]
          {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
          {{- include "kerneljudge.probes" $ | nindent 10 }}
          {{- include "kerneljudge.container" (list $ "worker") | nindent 10 }}
            {{- if $pool.gpu }}
            - { name: KERNELJUDGE_BOARD, value: {{ quote $name }} }
            {{- else if not $builds }}
            - name: KERNELJUDGE_CORES
              valueFrom:
                resourceFieldRef: { resource: limits.cpu }
            {{- end }}
---
{{ include "kerneljudge.budget" $this }}
{{- if $scales }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "kerneljudge.metadata" $this }}
spec:
  scaleTargetRef:
    name: {{ include "kerneljudge.name" $this }}
  minReplicaCount: {{ $pool.replicas }}
  maxReplicaCount: {{ $pool.maxReplicas }}
  pollingInterval: 10
  cooldownPeriod: {{ $.Values.keda.cooldownSeconds }}
  triggers:
    - type: metrics-api
      metadata:
        url: http://{{ include "kerneljudge.name" (list $ "server") }}.{{ $.Release.Namespace }}.svc:{{ $.Values.service.port }}/metrics
        format: prometheus
        valueLocation: {{ printf "kerneljudge_demand{pool=%q}" $name | squote }}
        targetValue: {{ quote $.Values.keda.jobsPerWorker }}
      {{- if include "kerneljudge.guardsMetrics" $ }}
        authMode: bearer
      authenticationRef:
        name: {{ include "kerneljudge.name" (list $ "metrics") }}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
