"""Moved to `mgate.reading`."""

from mgate.reading import MAX_REPORT_BYTES, naming, read_json, read_text

__all__ = ["MAX_REPORT_BYTES", "naming", "read_json", "read_text"]
