apiVersion: apps/v1
kind: Deployment
metadata:
  name: with-project
spec:
  template:
    spec:
      containers:
        - name: stook
          # The whole ConfigMap, because a file that is mounted by subPath never sees an edit.
          volumeMounts:
            - {name: project, mountPath: /project, readOnly: true}
      volumes:
        - name: project
          configMap: {name: stook-project}
