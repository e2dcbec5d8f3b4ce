#!/bin/bash
# Does what the entry script of PostgreSQL's public image does with the variables that we set.
set -eu
if [ "$1" = postgres ]; then
    if [ ! -s "$PGDATA/PG_VERSION" ]; then
        initdb --username "$POSTGRES_USER" --encoding UTF8 --auth-host scram-sha-256 --auth-local trust --no-sync \
            --pwfile <(echo "${POSTGRES_PASSWORD:-$(cat "$POSTGRES_PASSWORD_FILE")}")
        echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf"
        echo "listen_addresses = '*'" >> "$PGDATA/postgresql.conf"
        echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
    fi
    # A volume's fsGroup makes the folder writable for the group, which PostgreSQL refuses.
    chmod 700 "$PGDATA"
fi
exec "$@"
