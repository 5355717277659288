apiVersion: apps/v1
kind: Deployment
metadata:
  name: use-servers
spec:
  template:
    spec:
      containers:
        - name: stook
          env:
            # First, because $(NAME) sees only the variables before it.
            - name: TRIAL_PASSWORD
              valueFrom:
                secretKeyRef: {name: stook, key: TRIAL_PASSWORD}
            - {name: STOOK_DATABASE_URL, value: "postgresql://stook:$(TRIAL_PASSWORD)@postgres:5432/stook", valueFrom: null}
            - {name: STOOK_NATS_URL, value: "nats://stook:$(TRIAL_PASSWORD)@nats:4222"}
            - {name: STOOK_ARTIFACTS_URL, value: "s3://stook/artifacts", valueFrom: null}
            - {name: AWS_ENDPOINT_URL, value: "http://s3:8333"}
            - {name: AWS_ACCESS_KEY_ID, value: stook}
            - {name: AWS_SECRET_ACCESS_KEY, value: $(TRIAL_PASSWORD)}
            - {name: AWS_REGION, value: us-east-1}
