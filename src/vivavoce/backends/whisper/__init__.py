"""Whisper on ONNX Runtime: one encoding a window serves every task, and windows decode together."""
