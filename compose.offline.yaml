# With compose.yaml: scoring alone. No server, no GPU, and no network in any container.
services:
  harness:
    network_mode: none
    depends_on: !override [verifier]
