"""What the package is compared with. Each peer does the least that its comparison allows."""
