"""From stored replies to scores and files: the one path of run, resume, score and reproduce."""
