# Put POSTGRES_PASSWORD in .env beside this file, and memcurator's settings in memcurator.env.
name: memcurator

services:
  memcurator:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        UID: ${MEMCURATOR_UID:-10001}
    env_file:
      - path: memcurator.env
        required: false
    environment:
      MEMCURATOR_DATABASE_URL: postgresql://memcurator@postgres/memcurator
      # Apart from the URL, where a password would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    ports:
      - 127.0.0.1:8642:8642
    volumes:
      - state:/var/lib/memcurator
      # npx and uvx keep the servers that they fetch in the home folder.
      - home:/home/memcurator
      - ${MEMCURATOR_FOLDERS:-folders}:/srv/memcurator
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    init: true
    stop_grace_period: 15s
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

  postgres:
    image: postgres:17
    environment:
      # postgres-init.sql gives this to the daemon's role, and takes it from the superuser.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./postgres-init.sql:/docker-entrypoint-initdb.d/memcurator.sql:ro
    healthcheck:
      # Over TCP, since the server that first fills the volume listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memcurator]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  state:
  home:
  folders:
  postgres:
