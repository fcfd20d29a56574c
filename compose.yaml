# A team server behind TLS. This file has not been run by the project's checks; see docs/deployment.md.
services:
  database:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: waggle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits, since it goes into a URL}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, waggle]
      interval: 5s

  waggle:
    build: .
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy
    environment:
      WAGGLE_DB_URL: postgresql://waggle:${POSTGRES_PASSWORD}@database/waggle
      WAGGLE_PUBLIC_URL: https://${DOMAIN:?set it to the name that clients use}
    volumes:
      - model:/home/waggle

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: caddy reverse-proxy --from ${DOMAIN} --to waggle:8080
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data

volumes:
  database:
  model:
  certificates:
