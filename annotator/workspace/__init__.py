"""The disposable cache, the durable review decisions, and the work that uses them."""
