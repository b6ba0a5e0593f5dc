-- A lasting rig's disk is on its host, so its claim waits for that host however long it is away.
ALTER TABLE claims ADD lasting boolean NOT NULL DEFAULT false;

CREATE FUNCTION transfer(moved text, holder text, receiver text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM lock_log();
  UPDATE claims SET host = receiver, epoch = epoch + 1 WHERE rig = moved AND host = holder AND memory_bytes = 0;
END $$;

-- Gives null if another process has joined as that host.
CREATE OR REPLACE FUNCTION beat(beater text, its_incarnation text, steady boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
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

  IF EXISTS (SELECT FROM claims JOIN hosts ON hosts.id = claims.host WHERE state <> 'up' AND NOT lasting) THEN
    PERFORM lock_log();
    UPDATE claims SET host = beater, epoch = epoch + 1, lost_by = coalesce(lost_by, hosts.card ->> 'name')
    FROM hosts WHERE hosts.id = claims.host AND state <> 'up' AND NOT lasting;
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
