# Alerts: see docs/notify.md. The secret bem-notify holds the addresses, as BEM_NOTIFY__NAME__URL.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notify
spec:
  replicas: 0 # 1 once there is a receiver, and never more: each pod would send everything
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: notify}
  template:
    metadata:
      labels: {app.kubernetes.io/name: notify}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: notify
          image: bem-stream:cpu
          args: [notify]
          envFrom: [{secretRef: {name: bem-notify, optional: true}}]
          env:
            - {name: BEM_CONFIG, value: /etc/bem/bem.toml}
            - name: BEM_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: bem, key: kafka-username}}
            - name: BEM_KAFKA__PASSWORD
              valueFrom: {secretKeyRef: {name: bem, key: kafka-password}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/bem}]
      volumes: [{name: config, configMap: {name: bem}}]
