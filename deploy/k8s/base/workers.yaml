# No Deployment gives 'replicas': each apply would undo the autoscaler's choice.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fetcher
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: fetcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fetcher}
    spec:
      containers:
        - name: stook
          args: [serve, fetcher, --host, 0.0.0.0, --grpc-port, "50051"]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: transformer
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: transformer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: transformer}
    spec:
      containers:
        - name: stook
          args: [serve, transformer, --host, 0.0.0.0, --grpc-port, "50051"]
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: matcher
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: matcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: matcher}
    spec:
      containers:
        - name: stook
          args: [serve, matcher, --host, 0.0.0.0, --grpc-port, "50051"]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loader
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: loader}
  template:
    metadata:
      labels: {app.kubernetes.io/name: loader}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: loader}
      containers:
        - name: stook
          args: [serve, loader, --host, 0.0.0.0, --grpc-port, "50051"]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi} # itself, and four query processes of STOOK_MEMORY each
---
apiVersion: v1
kind: Service
metadata:
  name: loader
spec:
  clusterIP: None # behind one address, a gateway's single connection would reach a single replica
  selector: {app.kubernetes.io/name: loader}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotator
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: annotator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: annotator}
    spec:
      containers:
        - name: stook
          args: [serve, annotator, --host, 0.0.0.0, --grpc-port, "50051"]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: annotator
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: annotator}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
