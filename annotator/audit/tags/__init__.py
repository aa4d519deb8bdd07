"""Missing, wrong and confusable tags."""
