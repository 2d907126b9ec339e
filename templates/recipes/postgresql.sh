# Starts a PostgreSQL whose data lies in DATA_DIR, and exports DATABASE_URL and the PG* variables.
# Paste this into init.sh, before the app starts. The server needs to be installed, but no service of it running.
# It listens on PORT_2, and ends when lha stops the app.
start_postgres() {
  local PATH="$PATH" bin as="" data="$DATA_DIR/postgres"
  for bin in $(ls -d /usr/lib/postgresql/*/bin {/opt/homebrew,/usr/local}/opt/postgresql*/bin 2>/dev/null | sort -rV); do
    PATH="$PATH:$bin"
  done
  command -v initdb >/dev/null || { echo "PostgreSQL is not installed (apt-get install postgresql, or brew install postgresql@17)"; return 1; }

  mkdir -p "$data"
  # PostgreSQL refuses to run as root, which only happens with LHA_SANDBOX=off. It must still reach DATA_DIR.
  if [ "$(id -u)" = 0 ]; then
    chown -R 65534:65534 "$data"
    as="setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_override --ambient-caps=+dac_override"
  fi

  # Every user of the machine can reach the port, so the server asks for a password.
  [ -s "$data.password" ] || od -An -N16 -tx1 /dev/urandom | tr -d ' ' >"$data.password"
  export PGHOST=127.0.0.1 PGPORT="$PORT_2" PGUSER=app PGDATABASE=postgres PGPASSWORD="$(cat "$data.password")"
  export DATABASE_URL="postgres://$PGUSER:$PGPASSWORD@$PGHOST:$PGPORT/$PGDATABASE"
  if [ ! -f "$data/PG_VERSION" ]; then
    LC_ALL=C $as initdb --pgdata="$data" --username="$PGUSER" --pwfile="$data.password" --auth=scram-sha-256 \
      --encoding=UTF8 --no-locale --no-sync >/dev/null || return
  fi

  # After a kill this file names a process id, which in a new sandbox may be another program's.
  rm -f "$data/postmaster.pid"
  # Not pg_ctl, which would take the server out of the app's process group.
  LC_ALL=C $as postgres -D "$data" -h "$PGHOST" -p "$PGPORT" -k "" -c fsync=off -c shared_buffers=32MB &
  until pg_isready --quiet; do
    kill -0 $! 2>/dev/null || return
    sleep 0.05
  done
}
start_postgres || exit 1
