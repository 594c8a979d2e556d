# With compose.yaml: the stack with no NVIDIA parts.
services:
  server:
    image: sealbench-server-cpu:0.2.0
    build:
      target: server-cpu
    deploy: !reset {}
