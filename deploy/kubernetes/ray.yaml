apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: bem
spec:
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
    env: &env
      - {name: RAY_AUTH_MODE, value: token}
      - name: RAY_AUTH_TOKEN
        valueFrom: {secretKeyRef: {name: bem, key: ray-token}}
    securityContext: &confined
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}

  headGroupSpec:
    rayStartParams: {num-cpus: "0", include-dashboard: "false", node-manager-port: "8077"}
    template:
      metadata: &metadata
        labels: {app.kubernetes.io/part-of: bem-ray}
      spec:
        enableServiceLinks: false # they would add BEM_* variables, which are refused as unknown settings
        securityContext: &not-root
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - &node
            name: ray
            image: bem-stream:cpu
            env: *env
            securityContext: *confined
            ports: [{name: gcs-server, containerPort: 6379}]
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {cpu: "1", memory: 4Gi}
            # KubeRay's own probes ask Ray's dashboard agent, which the image does without.
            startupProbe: {tcpSocket: {port: 8077}, periodSeconds: 5, failureThreshold: 60}
            readinessProbe: {tcpSocket: {port: 8077}}
            livenessProbe: {tcpSocket: {port: 8077}, failureThreshold: 6}

  workerGroupSpecs:
    # Sources, memories and sinks.
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 8
      rayStartParams: &worker {node-manager-port: "8077"}
      template:
        metadata: *metadata
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: *not-root
          containers:
            - <<: *node
              ports: []
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}

    # Detectors.
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 8
      rayStartParams: *worker
      template:
        metadata: *metadata
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: *not-root
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - <<: *node
              image: bem-stream:cuda
              ports: []
              resources:
                requests: {cpu: "4", memory: 12Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "4", memory: 12Gi, nvidia.com/gpu: "1"}
