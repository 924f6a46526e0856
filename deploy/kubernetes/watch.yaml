# The live page, on the pod's loopback: kubectl -n bem port-forward deployment/watch 8080
apiVersion: apps/v1
kind: Deployment
metadata:
  name: watch
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: watch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: watch}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: watch
          image: bem-stream:cpu
          args: [watch]
          env:
            - {name: BEM_CONFIG, value: /etc/bem/bem.toml}
            - name: BEM_WATCH__TOKEN
              valueFrom: {secretKeyRef: {name: bem, key: watch-token}}
            - name: BEM_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: bem, key: kafka-username}}
            - name: BEM_KAFKA__PASSWORD
              valueFrom: {secretKeyRef: {name: bem, key: kafka-password}}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/bem}]
      volumes: [{name: config, configMap: {name: bem}}]
