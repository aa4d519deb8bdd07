"""Background jobs, and the state that all browser tabs share."""
