# A team server, its database and a TLS proxy. docs/guides/deploy.md has the steps.
name: sovara

x-service: &service
  restart: unless-stopped
  # Rotated, unlike the default, so that request logs can't fill the database's disk.
  logging:
    driver: local

services:
  database:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: sovara
      POSTGRES_PASSWORD: &password ${SOVARA_DATABASE_PASSWORD:?set it in deploy/.env}
    # By default a failed statement is logged with the values that it failed on.
    command: [postgres, -c, log_error_verbosity=terse]
    shm_size: 256mb
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: on first start, a temporary server answers on the Unix socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sovara]
      interval: 5s
      start_period: 60s
    networks: [storage]

  server:
    <<: *service
    build: ..
    command: [server, run, --host, 0.0.0.0, --workers, "${SOVARA_WORKERS:-2}"]
    environment:
      SOVARA_DATABASE_URL: postgresql://sovara@database/sovara
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: *password
      SOVARA_EMBEDDING_MODEL: ${SOVARA_EMBEDDING_MODEL:-}
    volumes:
      - data:/data
      - models:/models
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # The server gives requests under way 30 seconds.
    stop_grace_period: 40s
    depends_on:
      database:
        condition: service_healthy
    networks: [default, storage]

  proxy:
    <<: *service
    image: nginx:stable
    ports:
      - "${SOVARA_HTTPS_PORT:-443}:443"
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro
    stop_grace_period: 40s
    depends_on:
      server:
        condition: service_healthy

networks:
  storage:
    internal: true

volumes:
  database:
  data:
  models:
