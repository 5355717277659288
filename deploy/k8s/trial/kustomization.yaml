# The suite with its own servers and a small project. The Secret 'stook' needs only STOOK_TOKEN and TRIAL_PASSWORD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stook

resources:
  - ../base
  - servers.yaml
  - network.yaml

patches:
  - path: every-server.yaml
    target: {kind: StatefulSet}
  - path: use-servers.yaml
    target: {kind: Deployment|Job}
  - path: only-to-servers.yaml
    target: {kind: NetworkPolicy, name: to-servers}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}

configMapGenerator:
  - name: stook-project
    files:
      - project/stook.yaml
      - project/people.yarrrml.yml
      - project/people.csv
    options:
      disableNameSuffixHash: true # the services pick up an edit without a restart
