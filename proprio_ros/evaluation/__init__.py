"""The recorded end of the pipeline: replay, truth, metrics, reports and regression suites."""
