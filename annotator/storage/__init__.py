"""The user's directories: the disposable cache and the durable database."""
