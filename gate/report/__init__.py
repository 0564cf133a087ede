"""Reports for people and programs: one small renderer a format."""
