"""What a running service stands on: the bus, gRPC, access and telemetry."""
