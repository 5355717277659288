apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: nats, port: 4222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: nats:2.11-alpine
          command: [nats-server, --jetstream, --store_dir, /data, --user, stook, --pass, $(TRIAL_PASSWORD)]
          env:
            - name: TRIAL_PASSWORD
              valueFrom:
                secretKeyRef: {name: stook, key: TRIAL_PASSWORD}
          readinessProbe:
            tcpSocket: {port: 4222}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/name: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: postgres}
    spec:
      securityContext: {runAsUser: 70, runAsGroup: 70, fsGroup: 70}
      containers:
        - name: server
          image: postgres:15-alpine
          env:
            - {name: PGDATA, value: /data/postgres} # it must own its folder, and root owns the volume's
            - {name: POSTGRES_USER, value: stook}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: stook, key: TRIAL_PASSWORD}
          readinessProbe:
            # Over TCP, because the server that sets up a new database answers on its socket.
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, stook]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: socket, mountPath: /var/run/postgresql}
      volumes:
        - {name: socket, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: s3
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: s3}
  ports:
    - {name: s3, port: 8333}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: s3
spec:
  serviceName: s3
  selector:
    matchLabels: {app.kubernetes.io/name: s3}
  template:
    metadata:
      labels: {app.kubernetes.io/name: s3}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: chrislusf/seaweedfs:4.18
          command:
            - weed
            - server
            - -dir=/data
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=256
            - -volume.max=64
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port.iceberg=0
          env:
            - {name: AWS_ACCESS_KEY_ID, value: stook}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: stook, key: TRIAL_PASSWORD}
          lifecycle:
            # The pod is not ready until this ends, so no service finds the bucket missing.
            postStart:
              exec:
                command:
                  - sh
                  - -c
                  - >-
                    until echo s3.bucket.list | weed shell -master=127.0.0.1:9333 | grep -qw stook;
                    do echo s3.bucket.create -name stook | weed shell -master=127.0.0.1:9333; sleep 1; done
          readinessProbe:
            tcpSocket: {port: 8333}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
