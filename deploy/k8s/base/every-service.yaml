apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 60 # a service takes up to 50 s to finish its task
      containers:
        - name: stook
          envFrom:
            - configMapRef: {name: stook-settings}
            - secretRef: {name: stook}
          # Named, so that a pod does not start without them: it would make a token and a folder of its own.
          env:
            - name: STOOK_TOKEN
              valueFrom:
                secretKeyRef: {name: stook, key: STOOK_TOKEN}
            - name: STOOK_ARTIFACTS_URL
              valueFrom:
                secretKeyRef: {name: stook, key: STOOK_ARTIFACTS_URL}
