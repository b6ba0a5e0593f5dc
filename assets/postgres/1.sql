CREATE TABLE meta (
  single boolean PRIMARY KEY DEFAULT true CHECK (single),
  format integer NOT NULL,
  -- Tells whether a server has the secret key that the others have. The key cannot be worked out from it.
  key_check text,
  -- The home that is being copied in. No server starts until that is done.
  importing text,
  -- Rises with each claim that is granted.
  claim_turn bigint NOT NULL DEFAULT 0
);
INSERT INTO meta (format) VALUES (0);

CREATE TABLE events (
  position bigint PRIMARY KEY,
  stream text COLLATE "C" NOT NULL,
  version integer NOT NULL,
  epoch integer NOT NULL,
  body text NOT NULL,
  hash text NOT NULL,
  UNIQUE (stream, version)
);
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION 'events are append-only';
END $$;
CREATE TRIGGER events_never_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE hosts (
  id text PRIMARY KEY,
  -- New for each process that joins.
  incarnation text NOT NULL,
  card jsonb NOT NULL,
  state text NOT NULL CHECK (state IN ('up', 'lost', 'stopped')),
  lease interval NOT NULL,
  seen_at timestamptz NOT NULL,
  -- It has been heard without a break since then.
  steady_since timestamptz NOT NULL
);
CREATE VIEW members AS
  SELECT id, card || jsonb_build_object(
    'id', id,
    'state', state,
    'silentMs', greatest(0, round(extract(epoch FROM clock_timestamp() - seen_at) * 1000)),
    'leaseMs', round(extract(epoch FROM lease) * 1000)
  ) AS member
  FROM hosts;

CREATE TABLE duties (name text PRIMARY KEY, host text NOT NULL);

CREATE TABLE claims (
  rig text PRIMARY KEY,
  key text UNIQUE,
  workspace text NOT NULL,
  conversation text,
  person text NOT NULL,
  agent text,
  memory_bytes bigint NOT NULL,
  host text NOT NULL,
  epoch integer NOT NULL,
  lost_by text
);

-- The last rig that gave up each key.
CREATE TABLE released_keys (key text PRIMARY KEY, rig text NOT NULL);

-- Secrets and tokens, each encrypted with AES-256-GCM: nonce, tag, then text. A name can be too long for an index.
CREATE TABLE vault (name_sha256 bytea PRIMARY KEY, name text NOT NULL, sealed bytea NOT NULL);

-- The next two tables are projections. Emptied, they are rebuilt from the events.
CREATE TABLE checkpoints (name text PRIMARY KEY, cursor bigint NOT NULL, state text NOT NULL);

CREATE TABLE audit (
  position bigint PRIMARY KEY,
  workspace text COLLATE "C" NOT NULL,
  conversation text COLLATE "C",
  rig text COLLATE "C",
  -- These four are in lower case.
  author text COLLATE "C" NOT NULL,
  person text COLLATE "C",
  agent text COLLATE "C",
  type text COLLATE "C" NOT NULL,
  host text COLLATE "C",
  commit_id text COLLATE "C",
  family text COLLATE "C",
  at bigint NOT NULL
);
CREATE INDEX ON audit (workspace, position);
CREATE INDEX ON audit (conversation, position) WHERE conversation IS NOT NULL;
CREATE INDEX ON audit (rig, position) WHERE rig IS NOT NULL;
CREATE INDEX ON audit (author, position);
CREATE INDEX ON audit (person, position) WHERE person IS NOT NULL;
CREATE INDEX ON audit (agent, position) WHERE agent IS NOT NULL;
CREATE INDEX ON audit (type, position);
CREATE INDEX ON audit (host, position) WHERE host IS NOT NULL;
CREATE INDEX ON audit (commit_id) WHERE commit_id IS NOT NULL;
CREATE INDEX ON audit (family) WHERE family IS NOT NULL;
CREATE INDEX ON audit (at);

-- Held until commit by whoever appends or raises an epoch. So positions become visible in order and without gaps, and a
-- reader cannot pass one that commits late. Each holder is a single statement, which needs nothing more from its server.
CREATE FUNCTION lock_log() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1382639481, 1)';

-- For each append of a batch: the position of its first event, or 0 if its stream has moved on, or -1 if its writer's
-- lease has.
CREATE FUNCTION append(batch jsonb) RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
  given record;
  top record;
  head bigint;
BEGIN
  PERFORM lock_log();
  SELECT coalesce(max(position), 0) INTO head FROM events;
  FOR given IN SELECT * FROM jsonb_to_recordset(batch)
    AS (stream text, version integer, previous text, epoch integer, claim text, records jsonb)
  LOOP
    SELECT version, epoch, hash INTO top FROM events WHERE stream = given.stream ORDER BY version DESC LIMIT 1;
    IF top.epoch > given.epoch
      OR (given.claim IS NOT NULL AND NOT EXISTS (SELECT FROM claims WHERE rig = given.claim AND epoch = given.epoch))
    THEN
      RETURN NEXT -1;
    ELSIF coalesce(top.version, 0) <> given.version OR top.hash IS DISTINCT FROM given.previous THEN
      RETURN NEXT 0;
    ELSE
      INSERT INTO events
        SELECT head + nth, given.stream, given.version + nth, given.epoch, item ->> 'body', item ->> 'hash'
        FROM jsonb_array_elements(given.records) WITH ORDINALITY AS items (item, nth);
      RETURN NEXT head + 1;
      head := head + jsonb_array_length(given.records);
    END IF;
  END LOOP;
  PERFORM pg_notify('rigyard', head::text);
END $$;

CREATE FUNCTION take_over(holder text, only_rig text) RETURNS SETOF claims LANGUAGE plpgsql AS $$
BEGIN
  PERFORM lock_log();
  RETURN QUERY UPDATE claims SET epoch = epoch + 1 WHERE host = holder AND rig = coalesce(only_rig, rig) RETURNING *;
END $$;

-- Gives null if another process has joined as that host.
CREATE FUNCTION beat(beater text, its_incarnation text, steady boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  me hosts;
  moment timestamptz := clock_timestamp();
  declared text[];
BEGIN
  UPDATE hosts SET
    state = 'up',
    seen_at = moment,
    steady_since = CASE WHEN steady AND moment BETWEEN seen_at AND seen_at + lease / 2 THEN steady_since ELSE moment END
  WHERE id = beater AND incarnation = its_incarnation
  RETURNING * INTO me;
  IF NOT FOUND THEN RETURN NULL; END IF;

  WITH dead AS (
    UPDATE hosts SET state = 'lost' WHERE id IN (
      SELECT id FROM hosts
      WHERE state = 'up' AND moment - greatest(seen_at, me.steady_since) > greatest(lease, me.lease)
      FOR UPDATE SKIP LOCKED
    ) RETURNING id
  ) SELECT coalesce(array_agg(id), '{}') INTO declared FROM dead;

  IF EXISTS (SELECT FROM claims JOIN hosts ON hosts.id = claims.host WHERE state <> 'up') THEN
    PERFORM lock_log();
    UPDATE claims SET host = beater, epoch = epoch + 1, lost_by = coalesce(lost_by, hosts.card ->> 'name')
    FROM hosts WHERE hosts.id = claims.host AND state <> 'up';
  ELSIF cardinality(declared) = 0 THEN
    -- A busy disk must not make a host seem silent.
    SET LOCAL synchronous_commit = off;
  END IF;

  RETURN jsonb_build_object(
    'declared', declared,
    'members', (SELECT jsonb_agg(member ORDER BY id) FROM members),
    'leases', (
      SELECT coalesce(jsonb_agg(jsonb_build_object('rig', rig, 'epoch', epoch, 'lostBy', lost_by)), '[]')
      FROM claims WHERE host = beater
    )
  );
END $$;
