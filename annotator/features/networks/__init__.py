"""Vision transformers on ONNX Runtime, built from their makers' weights."""
