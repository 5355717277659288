apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-worker
spec:
  template:
    spec:
      containers:
        - name: stook
          ports:
            - {name: grpc, containerPort: 50051}
          startupProbe:
            grpc: {port: 50051, service: live}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          # 'live' ignores the servers: a restart would not bring one back.
          livenessProbe:
            grpc: {port: 50051, service: live}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 5
