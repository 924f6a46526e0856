# kubectl apply -k deploy/kubernetes. It needs the operators and the secret named in docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bem
resources: [ray.yaml, service.yaml, watch.yaml, notify.yaml, network.yaml, monitor.yaml, rules.yaml]
configMapGenerator:
  - {name: bem, files: [bem.toml]}
images:
  # Put your registry in newName.
  - {name: bem-stream, newName: bem-stream}
