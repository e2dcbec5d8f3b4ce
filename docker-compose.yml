# docker compose up --detach                       the judge at http://127.0.0.1:8000, with the cpu board
# docker compose --profile gpu up --detach         the same, with a runner for each GPU
# docker compose --profile emulated up --detach    the same, with a runner that checks CUDA without a GPU
# docker compose exec server kerneljudge user add admin --role admin
#
# Settings go in a file .env beside this one: see docs/operations.md.
name: kerneljudge

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]
  logging:
    driver: local

x-settings: &settings
  KERNELJUDGE_SECRETS: /run/kerneljudge

x-probed: &probed
  <<: *settings
  KERNELJUDGE_PROBE_PORT: "8000"

x-healthcheck: &healthcheck
  # Not in Python, whose start would disturb the times of the cpu board.
  test:
    - CMD
    - bash
    - -c
    - exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3; grep -q '^HTTP/1.. 200' <&3
  interval: 15s
  timeout: 5s
  start_period: 120s
  start_interval: 2s

x-server: &server
  <<: *hardened
  image: kerneljudge-server
  pull_policy: never
  environment: *settings
  volumes: ["secrets:/run/kerneljudge:ro"]
  tmpfs: [/tmp]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *server
  image: kerneljudge-worker
  environment: *probed
  volumes: ["secrets:/run/kerneljudge:ro", "cache:/var/cache/kerneljudge"]
  # Sandboxes load what they built from here.
  tmpfs: ["/tmp:exec"]
  healthcheck: *healthcheck
  # Time for the job in hand to finish.
  stop_grace_period: 15m

services:
  secrets:
    <<: *hardened
    image: kerneljudge-server
    build: { context: ., dockerfile: deploy/Dockerfile, target: server }
    pull_policy: never
    command: [make-secrets.sh, /run/kerneljudge, "postgres:5432", "redis:6379"]
    volumes: ["secrets:/run/kerneljudge"]
    restart: "no"

  postgres:
    <<: *hardened
    image: postgres:17
    user: postgres
    command: [postgres, --max_connections=300]
    environment:
      POSTGRES_USER: kerneljudge
      POSTGRES_DB: kerneljudge
      POSTGRES_PASSWORD_FILE: /run/kerneljudge/postgres-password
    volumes: ["secrets:/run/kerneljudge:ro", "database:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kerneljudge]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: { condition: service_completed_successfully }

  # Holds nothing but messages that wake workers, so it saves nothing.
  redis:
    <<: *hardened
    image: redis:7.4
    user: redis
    command: [redis-server, /run/kerneljudge/redis.conf, --save, ""]
    volumes: ["secrets:/run/kerneljudge:ro"]
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /run/kerneljudge/redis-password) redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
    depends_on:
      secrets: { condition: service_completed_successfully }

  migrate:
    <<: *server
    command: [kerneljudge, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  server:
    <<: *server
    command: [kerneljudge, serve, --only-http, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      # A proxy on the host arrives from the network's gateway. Visitors from elsewhere keep their own addresses.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-gateway}
    env_file:
      - { path: .env, required: false }
    ports: ["${LISTEN:-127.0.0.1:8000}:8000"]
    # The only container that can reach the outside, for sign-in providers.
    networks: [inside, outside]
    healthcheck: *healthcheck

  sweeper:
    <<: *server
    command: [kerneljudge, sweeper]
    environment: *probed
    healthcheck: *healthcheck

  builder:
    <<: *worker
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: worker
      args: [WORKER_BASE, TORCH, TORCH_INDEX, EXTRAS]
    command: [kerneljudge, worker, --device, none]
    # Gives way to the cpu board where they share cores.
    cpu_shares: 128
    cpuset: ${BUILDER_CORES:-}
    mem_limit: ${BUILDER_MEMORY:-0}

  cpu:
    <<: *worker
    command: [kerneljudge, worker, --device, cpu, --builders, "0"]
    environment:
      <<: *probed
      KERNELJUDGE_ANY_CPU: ${KERNELJUDGE_ANY_CPU:-false}
    cpuset: ${CPU_BOARD_CORES:-}
    mem_limit: ${RUNNER_MEMORY:-0}

  emulated:
    <<: *worker
    profiles: [emulated]
    command: [kerneljudge, worker, --device, emulated, --builders, "0"]
    cpu_shares: 128
    cpuset: ${BUILDER_CORES:-}
    mem_limit: ${RUNNER_MEMORY:-0}

  gpu:
    <<: *worker
    profiles: [gpu]
    mem_limit: ${RUNNER_MEMORY:-0}
    environment:
      <<: *probed
      KERNELJUDGE_SHARED_GPU: ${KERNELJUDGE_SHARED_GPU:-false}
      KERNELJUDGE_OWN_CONTAINER: ${KERNELJUDGE_OWN_CONTAINER:-false}
    command: [kerneljudge, worker, --device, cuda, --builders, "0"]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

networks:
  inside: { internal: true }
  outside: {}

volumes:
  secrets: {}
  database: {}
  cache: {}
