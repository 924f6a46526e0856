# Whoever reaches Ray can run code on it. Only its own pods may, and Prometheus may reach the metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bem-ray
spec:
  podSelector: &ray
    matchLabels: {app.kubernetes.io/part-of: bem-ray}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *ray}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9464}]
