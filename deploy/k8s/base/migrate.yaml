apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 10 # PostgreSQL may still be starting
  ttlSecondsAfterFinished: 300 # a Job cannot be changed, so it must be gone before the next image is applied
  template:
    metadata:
      labels: {app.kubernetes.io/name: migrate}
    spec:
      restartPolicy: Never
      containers:
        - name: stook
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
