"""What every reader shares: text, table cells, splits, finding pictures, and the `Builder`."""
