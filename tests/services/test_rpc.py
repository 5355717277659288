import base64
import json
import ssl
from importlib import import_module

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from servers import Nats, self_signed
from suites import SERVICES, TOKEN, Suite, eventually

WORKERS = ["fetcher", "transformer", "matcher", "loader"]


def call(suite, service, method, request):
    done = suite[service].grpcurl(f"stook.proto.v1.{service.title()}Service/{method}", request)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def test_each_stage_and_a_query_by_grpcurl(distributed):
    with distributed() as suite:
        assert "InvalidArgument" in call(suite, "fetcher", "Fetch", {"source": "../structure.ttl"})
        run = {"run": call(suite, "fetcher", "Fetch", {"source": "structure"})["event"]["run"]}
        assert "has yet to transform" in call(suite, "loader", "Load", run)
        assert call(suite, "transformer", "Transform", run)["event"]["status"] == "running"
        assert call(suite, "matcher", "Match", run)["event"]["status"] == "running"
        event = call(suite, "loader", "Load", run)["event"]
        assert (event["status"], event["version"], event["added"]) == ("changed", 1, "9")
        answer = call(
            suite,
            "loader",
            "Query",
            {"query": "SELECT ?n { [] a vivo:University ; rdfs:label ?n }", "formats": ["csv"]},
        )
        assert base64.b64decode(answer["content"]) == b"n\r\nExample University\r\n"
        assert "Updates are not allowed" in call(suite, "loader", "Query", {"query": "DROP ALL"})

        for name in WORKERS:
            assert f"stook.proto.v1.{name.title()}Service" in suite[name].grpcurl("list").stdout
            assert "Unauthenticated" in suite[name].grpcurl("list", token=None).stderr
            [service] = import_module(f"stook.proto.v1.{name}_pb2").DESCRIPTOR.services_by_name.values()
            with grpc.insecure_channel(f"127.0.0.1:{suite[name].grpc_port}") as channel:
                health = health_pb2_grpc.HealthStub(channel).Check(
                    health_pb2.HealthCheckRequest(service=service.full_name)
                )
                assert health.status == health.SERVING
                for method in service.methods:
                    for metadata in ([], [("authorization", "Bearer wrong")]):
                        with pytest.raises(grpc.RpcError) as refusal:
                            channel.unary_unary(f"/{service.full_name}/{method.name}")(b"", metadata=metadata)
                        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_tls_everywhere_and_a_login_to_nats(university, shared_state, tmp_path):
    cert, key = self_signed(tmp_path)
    tls = {"STOOK_TLS_CERT": cert, "STOOK_TLS_KEY": key, "STOOK_TLS_CA": cert, "STOOK_NATS_TLS_CA": cert}
    with Nats("--tls", "--tlscert", cert, "--tlskey", key, "--user", "stook", "--pass", "nats-secret") as nats:
        url = f"tls://stook:nats-secret@127.0.0.1:{nats.port}"
        with Suite(university, tmp_path, SERVICES, STOOK_NATS_URL=url, **tls) as suite:
            secure = suite.url.replace("http:", "https:")
            university.environment = {"STOOK_URL": secure, "STOOK_TOKEN": TOKEN, "STOOK_TLS_CA": cert}
            assert university.change() == ("changed", 74, 0)
            university.assert_store_agrees()
            assert httpx.get(f"{secure}/readyz", verify=ssl.create_default_context(cafile=cert)).status_code == 200
            assert suite["loader"].grpcurl("list", options=["-cacert", cert]).returncode == 0
            assert suite["loader"].grpcurl("list", options=["-plaintext", "-connect-timeout", "1"]).returncode != 0

            matcher = suite["matcher"]
            matcher.kill()
            matcher.environment["STOOK_NATS_URL"] = url.replace("nats-secret", "wrong-secret")
            matcher.start()
            eventually(lambda: matcher.said("Authorization Violation"))
            assert not [service for service in suite.services if "-secret" in (service.folder / "log").read_text()]


def test_one_trace_follows_a_run_and_the_metrics_are_sent(distributed, listener):
    quickly = {"OTEL_BSP_SCHEDULE_DELAY": "100", "OTEL_METRIC_EXPORT_INTERVAL": "500"}

    def received(path, kind):
        return [kind.FromString(post.content) for post in list(listener.posts) if post.path == path]

    def all_spans():
        batches = (batch for each in received("/v1/traces", ExportTraceServiceRequest) for batch in each.resource_spans)
        return [span for batch in batches for scope in batch.scope_spans for span in scope.spans]

    def spans():
        """Those in the trace of the one POST."""
        found = all_spans()
        traces = {span.trace_id for span in found if span.name == "POST"}
        return {span.name: span for span in found if span.trace_id in traces}

    def metrics():
        batches = (
            batch for each in received("/v1/metrics", ExportMetricsServiceRequest) for batch in each.resource_metrics
        )
        return {metric.name for batch in batches for scope in batch.scope_metrics for metric in scope.metrics}

    with distributed(OTEL_EXPORTER_OTLP_ENDPOINT=listener.url, **quickly) as suite:
        httpx.get(suite.url, params={"apikey": TOKEN})
        suite.project.sync("structure")
        eventually(lambda: {"POST", "fetch", "transform", "match", "load", "Position"} <= spans().keys())
        found = spans()
        print(
            [
                (s.name, s.trace_id.hex()[:4], s.span_id.hex()[:4], s.parent_span_id.hex()[:4], sc.scope.name)
                for e in received("/v1/traces", ExportTraceServiceRequest)
                for b in e.resource_spans
                for sc in b.scope_spans
                for s in sc.spans
            ],
        )
        for parent, child in [
            ("POST", "fetch"),
            ("fetch", "transform"),
            ("transform", "match"),
            ("match", "load"),
            ("POST", "Position"),
        ]:
            assert (found[child].trace_id, found[child].parent_span_id) == (
                found["POST"].trace_id,
                found[parent].span_id,
            )
        assert suite["loader"].said("load ended")[0]["trace_id"] == found["POST"].trace_id.hex()
        assert "GET" in {span.name for span in all_spans()}
        assert not [post for post in list(listener.posts) if TOKEN.encode() in post.content]
        names = ["stage.duration", "quads", "errors", "queue.lag", "runs.held", "source.last_success"]
        eventually(lambda: metrics() >= {f"stook.{name}" for name in names})
