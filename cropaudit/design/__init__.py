"""From settings to a table of trials."""
