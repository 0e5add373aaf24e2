"""A simulated chain that differs from the nominal model, as hardware does."""
