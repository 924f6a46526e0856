apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: bem
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bem}
  podMetricsEndpoints:
    - {port: bem-metrics, interval: 15s}
