{{- $this := list . "server" -}}
{{- $ingress := .Values.ingress -}}
apiVersion: apps/v1
kind: Deployment
{{ include "kerneljudge.metadata" $this }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  {{- include "kerneljudge.template" $this | nindent 2 }}
      {{- include "kerneljudge.pod" (list . .Values.server 10001) | nindent 6 }}
      {{- include "kerneljudge.spread" $this | nindent 6 }}
      volumes:
        - { name: scratch, emptyDir: { sizeLimit: 2Gi } }
      containers:
        - name: server
          args: [kerneljudge, serve, --only-http, --host, 0.0.0.0, --port, "8000"]
          resources: {{- toYaml .Values.server.resources | nindent 12 }}
          {{- include "kerneljudge.probes" . | nindent 10 }}
          lifecycle:
            {{- /* Requests go on arriving until the Service has dropped the pod. */}}
            preStop:
              exec: { command: [sleep, "5"] }
          {{- with .Values.server.existingSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          {{- include "kerneljudge.container" (list . "server") | nindent 10 }}
            {{- if not .Values.settings.HTTP_PROCESSES }}
            {{- /* Replicas do the scaling, and each process would open its own connections to the database. */}}
            - { name: KERNELJUDGE_HTTP_PROCESSES, value: "1" }
            {{- end }}
            {{- if include "kerneljudge.guardsMetrics" . }}
            {{- include "kerneljudge.fromSecret" (list . "KERNELJUDGE_METRICS_SECRET" "metrics" "token") | nindent 12 }}
            {{- end }}
            - { name: FORWARDED_ALLOW_IPS, value: {{ quote .Values.server.trustedProxies }} }
            {{- if and $ingress.enabled (not .Values.settings.PUBLIC_URL) }}
            - name: KERNELJUDGE_PUBLIC_URL
              value: http{{ if $ingress.tlsSecret }}s{{ end }}://{{ $ingress.host }}
            {{- end }}
---
apiVersion: v1
kind: Service
{{ include "kerneljudge.metadata" $this }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "kerneljudge.selector" $this | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
---
{{ include "kerneljudge.budget" $this }}
{{- if $ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "kerneljudge.metadata" $this }}
  annotations: {{- toYaml $ingress.annotations | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "kerneljudge.name" $this }}
                port: { name: http }
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "kerneljudge.metadata" $this }}
  {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels: {{- include "kerneljudge.selector" $this | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if include "kerneljudge.guardsMetrics" . }}
      authorization:
        credentials: { name: {{ include "kerneljudge.secretName" (list . "metrics") | quote }}, key: token }
      {{- end }}
{{- end }}
