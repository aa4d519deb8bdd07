"""Learn an image collection's own tags, tag new images, and find missing or wrong tags."""
