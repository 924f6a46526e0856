# `bem run`. A driver must be on a Ray node, so the pod joins the cluster as one that offers nothing.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bem
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bem}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bem, app.kubernetes.io/part-of: bem-ray}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: bem
          image: bem-stream:cpu
          command: [bash, -c]
          args:
            - >-
              ray start --address "$RAY_ADDRESS" --num-cpus 0 --num-gpus 0 --object-store-memory 200000000
              && exec bem run
          env:
            - {name: RAY_ADDRESS, value: "bem-head-svc:6379"}
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: bem, key: ray-token}}
            - {name: BEM_CONFIG, value: /etc/bem/bem.toml}
            - {name: BEM_METRICS_HOST, value: 0.0.0.0}
            - name: BEM_INSTANCE # the same after a restart, so the new pod fences the old one
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: BEM_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: bem, key: kafka-username}}
            - name: BEM_KAFKA__PASSWORD
              valueFrom: {secretKeyRef: {name: bem, key: kafka-password}}
          ports: [{name: bem-metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: bem-metrics}, periodSeconds: 5, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: bem-metrics}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: bem-metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 3Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/bem}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: config, configMap: {name: bem}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
  # A pod that is not ready, as under a wrong setting, can still be replaced.
  podManagementPolicy: Parallel
