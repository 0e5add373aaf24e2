"""What both estimators share: settings, messages, input checks, the live node and evaluation."""
