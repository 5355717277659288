"""The record: each source's versions, and the documents behind them."""
