"""The only state machine: runs, their tasks and outbox, commits, and the error queue."""
