"""What a model is shown. Nothing here may import the ground truth or a grader."""
