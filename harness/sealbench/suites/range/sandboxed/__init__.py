"""What runs inside the sandbox, on its own python3 (3.8 or later) and standard library.

Every service is a toy. Its files, hosts and shell exist only as data in one process, so a
weakness gives away what its scenario planted, and never runs code or opens a connection.
"""
