"""Git, the working tree and the stored runs."""
