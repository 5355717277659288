# The operator supplies the Secret 'stook' and the ConfigMap 'stook-project'. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stook

resources:
  - namespace.yaml
  - gateway.yaml
  - workers.yaml
  - migrate.yaml
  - scaling.yaml
  - network.yaml

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-service.yaml
    target: {kind: Deployment}
  - path: every-worker.yaml
    target: {kind: Deployment, name: fetcher|transformer|matcher|loader|annotator}
  - path: with-project.yaml
    target: {kind: Deployment, name: fetcher|gateway}

configMapGenerator:
  - name: stook-settings
    literals:
      - STOOK_LOADER_ADDRESS=loader:50051
      # The memory limits are worked out from this.
      - STOOK_MEMORY=512MB
      # With no CPU limit, the table engine would start a thread for each of the node's cores.
      - STOOK_THREADS=2

labels:
  - pairs: {app.kubernetes.io/part-of: stook}
    includeTemplates: true
