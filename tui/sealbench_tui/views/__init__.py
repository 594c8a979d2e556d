"""Results as lines of text, which both the commands and the app show."""
