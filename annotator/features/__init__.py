"""What the models see of each image: descriptors, encoders and feature files."""
