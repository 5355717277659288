# The whole suite on one machine, for a trial. See docs/deploying.md.
name: stook

x-environment: &environment
  STOOK_TOKEN: &token ${STOOK_TOKEN:?Set it to a long random text, such as the output of 'openssl rand -hex 32'}
  # These servers publish no port, so their passwords are not secret.
  STOOK_DATABASE_URL: &database postgresql://stook:trial-only@postgres:5432/stook
  STOOK_NATS_URL: nats://nats:4222
  STOOK_ARTIFACTS_URL: s3://stook/artifacts
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: stook
  AWS_SECRET_ACCESS_KEY: trial-only
  AWS_REGION: us-east-1
  STOOK_MEMORY: ${STOOK_MEMORY:-512MB}
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
  OTEL_METRICS_EXPORTER: none # Jaeger takes only traces

x-project: &project
  type: bind
  source: ${STOOK_PROJECT_DIR:-./examples/university}
  target: /project
  read_only: true

x-stook: &stook
  build: {context: ., args: {PLUGINS: "${STOOK_PLUGINS:-}"}}
  read_only: true
  tmpfs: [/tmp]
  volumes: [/state] # nameless, so that each replica has its own
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-check: &check
  interval: 5s
  timeout: 10s
  start_period: 2m

x-service: &service
  <<: *stook
  environment: *environment
  restart: unless-stopped
  stop_grace_period: 60s # a service takes up to 50 s to finish its task
  depends_on:
    migrate: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    nats: {condition: service_started}
  healthcheck:
    <<: *check
    test:
      - CMD
      - python
      - -c
      - |
        import grpc
        from grpc_health.v1 import health_pb2 as pb, health_pb2_grpc as rpc
        reply = rpc.HealthStub(grpc.insecure_channel("127.0.0.1:50051")).Check(pb.HealthCheckRequest(), timeout=5)
        raise SystemExit(reply.status != reply.SERVING)

services:
  gateway:
    <<: *service
    command: [serve, gateway, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      STOOK_LOADER_ADDRESS: loader:50051
    volumes: [/state, *project]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]

  fetcher:
    <<: *service
    command: [serve, fetcher, --host, 0.0.0.0, --grpc-port, "50051"]
    environment:
      <<: *environment
      STOOK_LOADER_ADDRESS: loader:50051
    volumes: [/state, *project]

  transformer:
    <<: *service
    command: [serve, transformer, --host, 0.0.0.0, --grpc-port, "50051"]

  matcher:
    <<: *service
    command: [serve, matcher, --host, 0.0.0.0, --grpc-port, "50051"]

  loader:
    <<: *service
    command: [serve, loader, --host, 0.0.0.0, --grpc-port, "50051"]

  annotator:
    <<: *service
    command: [serve, annotator, --host, 0.0.0.0, --grpc-port, "50051"]

  migrate:
    <<: *stook
    command: [migrate]
    environment:
      STOOK_DATABASE_URL: *database
    depends_on:
      postgres: {condition: service_healthy}

  # Only for 'docker compose run --rm stook COMMAND'.
  stook:
    <<: *stook
    profiles: [commands]
    environment:
      STOOK_URL: http://gateway:8000
      STOOK_TOKEN: *token
    volumes: [/state, *project]

  nats:
    image: nats:2.11-alpine
    command: [nats-server, --jetstream, --store_dir, /data]
    volumes: ["nats:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:15-alpine
    environment:
      POSTGRES_USER: stook
      POSTGRES_PASSWORD: trial-only
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      <<: *check
      # Over TCP, because the server that sets up a new database answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stook]

  s3:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=64
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: stook
      AWS_SECRET_ACCESS_KEY: trial-only
    volumes: ["s3:/data"]
    restart: unless-stopped

  bucket:
    image: *seaweedfs
    network_mode: service:s3 # where the master listens on loopback
    entrypoint: [sh, -c]
    command:
      - >-
        until echo s3.bucket.list | weed shell -master=127.0.0.1:9333 | grep -qw stook;
        do echo s3.bucket.create -name stook | weed shell -master=127.0.0.1:9333; sleep 1; done

  jaeger:
    image: jaegertracing/jaeger:2.15.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

volumes:
  nats:
  postgres:
  s3:
