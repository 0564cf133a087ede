"""Starting runners and paying for them: the only place where model calls are made."""
