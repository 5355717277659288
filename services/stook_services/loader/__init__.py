"""The loader: works out change sets, applies the deletion guard, and keeps targets in step."""
