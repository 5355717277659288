"""The Reconciliation API, answered from the record: https://reconciliation-api.github.io/specs/0.2/"""
