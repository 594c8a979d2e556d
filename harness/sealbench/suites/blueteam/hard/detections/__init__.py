"""A Sigma rule, written from a manual and a policy, and run on hidden logs."""
