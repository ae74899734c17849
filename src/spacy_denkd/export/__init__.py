"""From a trained pipeline to one with an int8 ONNX encoder."""
