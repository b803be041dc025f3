name: fmindex

services:
  db:
    image: postgres:18
    environment:
      POSTGRES_USER: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["data:/var/lib/postgresql"]
    shm_size: 1gb
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=app]
      interval: 2s
      retries: 30
    restart: unless-stopped

  reindex:
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [reindex, --every, "${REINDEX_EVERY:-5m}"]
    environment:
      FMINDEX_DSN: postgresql://app@db/app
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    depends_on:
      db: {condition: service_healthy}
    init: true
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  data:
