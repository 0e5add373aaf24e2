"""From a quadruped's drivers to samples for its estimator."""
