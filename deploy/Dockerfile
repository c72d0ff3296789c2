# From the repository's root: docker build -f deploy/Dockerfile -t memcurator .
FROM python:3.11-slim-bookworm AS build
COPY deploy/requirements.txt /src/deploy/
RUN python3 -m venv /opt/memcurator \
    && /opt/memcurator/bin/pip install --no-cache-dir --require-hashes -r /src/deploy/requirements.txt
COPY . /src
# With no index, a dependency that the pins lack fails the build.
RUN /opt/memcurator/bin/pip install --no-cache-dir --no-index --no-build-isolation "/src[otel]"

FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm
# The owner of the agents' folders that you mount.
ARG UID=10001
# git finds a project's worktrees.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
RUN useradd --uid "$UID" --user-group --create-home memcurator \
    && install -d -o memcurator -g memcurator -m 0700 /var/lib/memcurator \
    && install -d -o memcurator -g memcurator /srv/memcurator
# For MCP servers. `uvx` comes with the pinned packages.
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && npx --version
COPY --from=build /opt/memcurator /opt/memcurator
ENV PATH=/opt/memcurator/bin:$PATH \
    MEMCURATOR_HOME=/var/lib/memcurator \
    MEMCURATOR_HOST=0.0.0.0 \
    MEMCURATOR_PORT=8642
USER $UID
WORKDIR /srv/memcurator
VOLUME /var/lib/memcurator
EXPOSE 8642
# http.client, unlike urllib, never goes through a proxy that the environment names.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['MEMCURATOR_PORT']), timeout=5); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memcurator"]
CMD ["serve"]
