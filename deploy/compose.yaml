# A whole site on one machine: a drawn camera, a relay, streamscene and, if asked for, Prometheus.
#
#   cd deploy
#   (umask 077; echo "STREAMSCENE_WEB_TOKEN=$(openssl rand -hex 24)" > .env)
#   docker compose up --build          # then log in at http://127.0.0.1:8650 with that token
name: streamscene

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # It rotates, unlike the default.

x-built: &built
  context: ..
  dockerfile: deploy/Dockerfile

services:
  streamscene:
    <<: *confined
    build: *built
    init: true
    environment:
      STREAMSCENE_WEB_TOKEN: ${STREAMSCENE_WEB_TOKEN:?put a token of 16 or more characters in deploy/.env}
    ports: ["127.0.0.1:8650:8650"]
    volumes:
      # The folder, since a mount of one file would not follow an editor that replaces it.
      - ./demo:/etc/streamscene:ro
      - state:/var/lib/streamscene
      - cache:/var/cache/streamscene
    tmpfs: [/tmp]
    stop_grace_period: 60s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.build_opener(web.ProxyHandler({})).open("http://127.0.0.1:8650/healthz")
      timeout: 10s
      start_period: 60s

  # No port of the relay is published, so only these services reach it.
  mediamtx:
    <<: *confined
    image: bluenviron/mediamtx:1.17.1
    user: "65534:65534"
    command: [/demo/mediamtx.yml]
    volumes: ["./demo/mediamtx.yml:/demo/mediamtx.yml:ro"]

  camera:
    <<: *confined
    build: *built
    init: true
    entrypoint: [python, /demo/camera.py, "rtsp://mediamtx:8554/junction"]
    volumes: ["./demo/camera.py:/demo/camera.py:ro"]
    depends_on: [mediamtx]

  # docker compose --profile prometheus up
  prometheus:
    <<: *confined
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    read_only: false # Compose writes the secret into the container.
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    secrets: [token]

secrets:
  token:
    environment: STREAMSCENE_WEB_TOKEN

volumes:
  state:
  cache:
  metrics:
