# Set POSTGRES_PASSWORD and LIKENESS_ADMIN_KEY, then: docker compose -f docker/compose.yaml up
name: likeness

services:
  likeness:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      DATABASE_URL: postgres://likeness@postgres/likeness
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      LIKENESS_ADMIN_KEY: ${LIKENESS_ADMIN_KEY:?choose an admin key of at least 16 characters}
    # Only this machine; put a proxy with TLS in front before opening it.
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: likeness
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "likeness"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
