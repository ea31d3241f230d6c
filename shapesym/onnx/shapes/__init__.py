"""The shape logic of operators that only ONNX has, written on the public interface."""
