"""The parts that screens share. None of them reads markup in the text that it shows."""
