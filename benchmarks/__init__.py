"""Speed and accuracy beside other tools. Run each as ``python -m benchmarks.<name>``."""
