"""Generated from the contracts in ``proto/`` by ``make proto``."""
