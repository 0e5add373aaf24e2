"""From raw messages, live or recorded, to checked samples in time order."""
