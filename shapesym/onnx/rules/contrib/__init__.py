"""onnxruntime's own operators: the domain com.microsoft, and a few in the default domain."""
