# Mounts the operator's claim 'stook-inputs' at /inputs. The gateway has it too, to watch it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: fetcher|gateway}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: with-inputs
      spec:
        template:
          spec:
            containers:
              - name: stook
                volumeMounts:
                  - {name: inputs, mountPath: /inputs, readOnly: true}
            volumes:
              - name: inputs
                persistentVolumeClaim: {claimName: stook-inputs, readOnly: true}
