"""`doctor`: what is wrong with a bag or with live topics, and the settings that mend it."""
