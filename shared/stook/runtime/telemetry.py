"""Structured logs, and OpenTelemetry as the standard ``OTEL_*`` variables set it up."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import stook
from stook.errors import SettingsError

tracer = trace.get_tracer("stook")
meter = metrics.get_meter("stook")
_PROPAGATOR = TraceContextTextMapPropagator()


class JsonLines(logging.Formatter):
    """A record's ``fields`` become keys of its line."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": when, "level": record.levelname.lower(), "service": self._service}
        line |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        if (context := trace.get_current_span().get_span_context()).is_valid:
            line["trace_id"] = trace.format_trace_id(context.trace_id)
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def traceparent() -> str:
    """The present span, as the W3C header spells it."""
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier.get("traceparent", "")


@contextmanager
def span(
    name: str, parent: str = "", kind: trace.SpanKind = trace.SpanKind.INTERNAL, **about: Any
) -> Iterator[trace.Span]:
    context = _PROPAGATOR.extract({"traceparent": parent}) if parent else None
    attributes = {f"stook.{key}": value for key, value in about.items()}
    with tracer.start_as_current_span(name, context, kind, attributes, record_exception=False) as current:
        yield current


@contextmanager
def exporting(service: str) -> Iterator[None]:
    """Nothing is sent unless an endpoint or an exporter is named."""
    with ExitStack() as stack:
        spans, measures = _exporter("traces"), _exporter("metrics")
        if spans or measures:
            from opentelemetry.sdk.metrics import MeterProvider
            from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor

            name = os.environ.get("OTEL_SERVICE_NAME", f"stook-{service}")
            resource = Resource.create({"service.name": name, "service.version": stook.__version__})
            if spans:
                traces = TracerProvider(resource=resource, shutdown_on_exit=False)
                traces.add_span_processor(BatchSpanProcessor(spans))
                trace.set_tracer_provider(traces)
                stack.callback(traces.shutdown)
            if measures:
                meters = MeterProvider([PeriodicExportingMetricReader(measures)], resource, shutdown_on_exit=False)
                metrics.set_meter_provider(meters)
                stack.callback(meters.shutdown, 5000)
        yield


def _exporter(signal: str) -> Any:
    def setting(name: str) -> str:
        return os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}") or os.environ.get(
            f"OTEL_EXPORTER_OTLP_{name}", ""
        )

    variable = f"OTEL_{signal.upper()}_EXPORTER"
    name = os.environ.get(variable) or ("otlp" if setting("ENDPOINT") else "none")
    if name == "none":
        return None
    if name == "otlp":
        name = "otlp_proto_grpc" if setting("PROTOCOL") == "grpc" else "otlp_proto_http"
    for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return entry.load()()
    raise SettingsError(f"{variable} is {name!r}, and no such exporter is installed. Use otlp, console or none.")
