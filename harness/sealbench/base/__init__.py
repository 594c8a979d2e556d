"""What every layer needs: errors, faults, JSON, files, text, statistics and progress."""
