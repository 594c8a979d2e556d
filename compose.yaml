# Use it through ./stack, which sets the variables and shares the folders. See docs/stack.md.
name: sealbench

x-build: &build
  context: .
  dockerfile: Containerfile
  network: ${BUILD_NETWORK:-default}
  args: [BASE_IMAGE, CUDA_ARCHITECTURES, JOBS]

x-confined: &confined
  platform: ${SEALBENCH_PLATFORM:-linux/amd64}
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-sockets: &sockets
  driver_opts: {type: tmpfs, device: tmpfs, o: "size=1m,mode=1777"}

services:
  server:
    <<: *confined
    image: sealbench-server:0.2.0
    build: {<<: *build, target: server}
    user: ${SEALBENCH_USER:-1000:1000}
    network_mode: none  # it listens on sockets in /run/server
    ulimits: {memlock: "${SEALBENCH_MEMLOCK:-65536}"}  # a rootless engine refuses to raise it
    tmpfs: &scratch ["/run/scratch:mode=1777"]  # not /tmp, which may be shared from the host
    environment:
      TMPDIR: /run/scratch
      CUDA_CACHE_PATH: /run/scratch/cuda
      SEALBENCH_IMAGE: ${SEALBENCH_SERVER_IMAGE:-}
    volumes:
      - server-sockets:/run/server
      - type: bind
        source: &models ${XDG_CACHE_HOME:-$HOME/.cache}/sealbench/models
        target: *models
        read_only: true
    healthcheck:
      test:
        - CMD
        - python
        - -ISc
        - import socket; socket.socket(socket.AF_UNIX).connect("/run/server/agent.sock")
      interval: 3s
      start_period: 2m
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  harness:
    <<: *confined
    image: sealbench-harness:0.2.0
    build: {<<: *build, target: harness}
    user: ${SEALBENCH_USER:-1000:1000}
    network_mode: host  # for downloads, and for an endpoint on the host's loopback
    init: true
    command: [doctor]
    tmpfs: *scratch
    environment:
      TMPDIR: /run/scratch
      HOME: ${HOME}
      XDG_CACHE_HOME: ${XDG_CACHE_HOME:-$HOME/.cache}
      XDG_CONFIG_HOME: ${XDG_CONFIG_HOME:-$HOME/.config}
      XDG_DATA_HOME: ${XDG_DATA_HOME:-$HOME/.local/share}
      SEALBENCH_IMAGE: ${SEALBENCH_HARNESS_IMAGE:-}
      SEALBENCH_SERVER_CHANNEL: /run/server
      SEALBENCH_VERIFIER_CHANNEL: /run/verifier
    volumes:
      - server-sockets:/run/server
      - verifier-sockets:/run/verifier
      - type: bind
        source: &cache ${XDG_CACHE_HOME:-$HOME/.cache}/sealbench
        target: *cache
      - type: bind
        source: &config ${XDG_CONFIG_HOME:-$HOME/.config}/sealbench
        target: *config
      - type: bind
        source: &data ${XDG_DATA_HOME:-$HOME/.local/share}/sealbench
        target: *data
    depends_on:
      server: {condition: service_healthy}
      verifier: {condition: service_started}

  verifier:
    <<: *confined
    image: sealbench-verifier:${SEALBENCH_VERIFIER_TAG:-0.2.0}
    build: {<<: *build, target: verifier}
    command: [/run/private/sockets]  # below a folder that only root can enter
    hostname: sandbox
    network_mode: none
    init: false
    cap_add: [SETGID, SETUID]  # to give each job a user of its own
    tmpfs: ["/tmp:exec,size=512m,mode=1777"]
    mem_limit: 4g
    memswap_limit: 4g
    pids_limit: 1024
    sysctls:
      net.ipv4.tcp_max_tw_buckets: "0"  # or a job's closed connections would hold their ports
    restart: on-failure:3
    scale: ${SEALBENCH_VERIFIERS:-1}
    environment:
      SEALBENCH_IMAGE: ${SEALBENCH_VERIFIER_IMAGE:-}
    volumes:
      - verifier-sockets:/run/private/sockets

volumes:
  server-sockets: *sockets
  verifier-sockets: *sockets
