# Two replicas on one PostgreSQL, behind a load balancer with no sticky routing.
#
#   cd deploy
#   printf 'TASKYARD_JWT_SECRET=%s\nPOSTGRES_PASSWORD=%s\n' "$(openssl rand -hex 32)" "$(openssl rand -hex 16)" > .env
#   docker compose up --build --detach
#   docker compose exec replica-1 taskyard token --tenant acme
name: taskyard

x-replica: &replica
  build: ..
  restart: unless-stopped
  read_only: true
  # For `taskyard export archive`, when its reader is slow. It is on disk, since a tenant may be larger than memory.
  volumes:
    - /tmp
  stop_grace_period: 20s
  environment:
    TASKYARD_DATABASE_URL: postgres://taskyard:${POSTGRES_PASSWORD:?set it in .env}@postgres/taskyard
    TASKYARD_JWT_SECRET: ${TASKYARD_JWT_SECRET:?set it in .env}
    TASKYARD_PUBLIC_URL: ${TASKYARD_PUBLIC_URL:-http://localhost:8080}
    TASKYARD_HTTP_DRAIN_SECONDS: "3"
    # Scrape replica-1:9090 and replica-2:9090 from this network. The balancer does not lead there.
    TASKYARD_METRICS_LISTEN: 0.0.0.0:9090
  depends_on:
    postgres:
      condition: service_healthy

services:
  replica-1: *replica
  replica-2: *replica

  balancer:
    image: caddy:2
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
    depends_on:
      - replica-1
      - replica-2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: taskyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=taskyard]
      interval: 2s
      retries: 30

volumes:
  postgres:
