"""The use cases. The CLI and the action are thin shells over these."""
