"""Serves a model from many llama-servers on a Ray cluster. See docs/cluster.md.

backend.py      what a run sees: one more `Backend`
replicas.py     keeps the replicas serving, and spreads requests over them
agreement.py    what the replicas must have in common
node.py         one replica, on its node: the managed server, behind a Ray actor
connection.py   the only module that knows Ray
"""
