"""Well-known tools that stand in for one another, so that "switch to MySQL" finds "use PostgreSQL" weeks later.

Embeddings of bare names cannot tell a rival from a companion. Names outside this table are linked only within a
conversation, or when the user says what is given up.
"""

_KINDS = """postgresql postgres mysql mariadb sqlite mongodb mongo dynamodb cockroachdb oracle mssql cassandra firestore
    redis memcached valkey
    kafka rabbitmq nats sqs pulsar
    elasticsearch opensearch solr meilisearch typesense algolia
    react vue angular svelte solidjs preact
    fastapi django flask litestar
    express fastify koa hono nestjs
    npm pnpm yarn
    pip poetry uv pipenv pdm conda
    webpack vite esbuild rollup parcel
    jest vitest mocha
    playwright cypress selenium puppeteer
    prisma drizzle typeorm sequelize
    tailwind bootstrap bulma
    aws gcp azure hetzner digitalocean heroku vercel netlify
    terraform pulumi opentofu cloudformation
    docker podman
    nginx caddy traefik haproxy
    github gitlab bitbucket
    jira linear trello asana
    stripe paddle paypal adyen braintree
    pytorch tensorflow jax
    rest graphql grpc trpc
    tabs spaces"""
_RIVALS = {name: tuple(kind.split()) for kind in _KINDS.splitlines() for name in kind.split()}


def of(text: str) -> tuple[str, ...]:
    """All the tools of the kind of the first one that the text names, or none."""
    names = (word.strip(".,;:!?") for word in text.lower().split())
    return next((_RIVALS[name] for name in names if name in _RIVALS), ())
