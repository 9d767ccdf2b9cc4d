"""Pretrained models: the catalogue, downloads, the cache and ONNX tools."""
