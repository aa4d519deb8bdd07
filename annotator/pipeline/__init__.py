"""From a collection with features to scores, suggestions and saved models."""
