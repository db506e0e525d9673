"""The measurements behind docs/accuracy.md and docs/performance.md. Run one as `python -m benchmarks.NAME`."""
