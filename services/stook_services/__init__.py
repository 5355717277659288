"""The five services, the app that wires them, and its faces."""
