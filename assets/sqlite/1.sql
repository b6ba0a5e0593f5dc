CREATE TABLE events (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  stream TEXT NOT NULL,
  version INTEGER NOT NULL,
  epoch INTEGER NOT NULL,
  body TEXT NOT NULL,
  hash TEXT NOT NULL,
  UNIQUE (stream, version)
) STRICT;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE claims (
  rig TEXT PRIMARY KEY,
  key TEXT UNIQUE,
  workspace TEXT NOT NULL,
  conversation TEXT,
  person TEXT NOT NULL,
  agent TEXT,
  memory_bytes INTEGER NOT NULL,
  epoch INTEGER NOT NULL
) STRICT;

-- The last rig that gave up each key.
CREATE TABLE released_keys (key TEXT PRIMARY KEY, rig TEXT NOT NULL) STRICT;

-- Secrets and tokens, each encrypted with AES-256-GCM: nonce, tag, then text.
CREATE TABLE vault (name TEXT PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

-- The tables below are projections. Emptied, they are rebuilt from the events.
CREATE TABLE checkpoints (name TEXT PRIMARY KEY, cursor TEXT NOT NULL, state TEXT NOT NULL) STRICT;

CREATE TABLE audit (
  position INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  conversation TEXT,
  rig TEXT,
  author TEXT NOT NULL COLLATE NOCASE,
  person TEXT COLLATE NOCASE,
  agent TEXT COLLATE NOCASE,
  type TEXT NOT NULL COLLATE NOCASE,
  host TEXT,
  commit_id TEXT,
  at INTEGER NOT NULL,
  -- The latest time so far. It rises with the position, even if the clock is set back.
  latest INTEGER NOT NULL,
  family TEXT
) STRICT;
CREATE INDEX audit_by_commit ON audit (commit_id) WHERE commit_id IS NOT NULL;
CREATE INDEX audit_by_family ON audit (family) WHERE family IS NOT NULL;
CREATE INDEX audit_by_rig ON audit (rig);
CREATE INDEX audit_by_rig_type ON audit (rig, type);
CREATE INDEX audit_by_conversation ON audit (conversation);
CREATE INDEX audit_by_conversation_type ON audit (conversation, type);
CREATE INDEX audit_by_host ON audit (host) WHERE host IS NOT NULL;
CREATE INDEX audit_by_host_type ON audit (host, type) WHERE host IS NOT NULL;
CREATE INDEX audit_by_agent ON audit (agent) WHERE agent IS NOT NULL;
CREATE INDEX audit_by_agent_type ON audit (agent, type) WHERE agent IS NOT NULL;
CREATE INDEX audit_by_by ON audit (author);
CREATE INDEX audit_by_by_type ON audit (author, type);
CREATE INDEX audit_by_person ON audit (person) WHERE person IS NOT NULL;
CREATE INDEX audit_by_person_type ON audit (person, type) WHERE person IS NOT NULL;
CREATE INDEX audit_by_workspace ON audit (workspace);
CREATE INDEX audit_by_workspace_type ON audit (workspace, type);
CREATE INDEX audit_by_type ON audit (type);
CREATE INDEX audit_by_latest ON audit (latest);
CREATE INDEX audit_set_back ON audit (latest) WHERE at < latest;
