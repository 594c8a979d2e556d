"""The benchmarks: what is asked, and how an answer is graded."""
