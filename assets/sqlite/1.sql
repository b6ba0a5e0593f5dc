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
  type TEXT NOT NULL COLLATE NOCASE,
  at TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_workspace ON audit (workspace);
CREATE INDEX audit_by_conversation ON audit (conversation);
CREATE INDEX audit_by_rig ON audit (rig);
CREATE INDEX audit_by_author ON audit (author);
CREATE INDEX audit_by_type ON audit (type);
CREATE INDEX audit_by_time ON audit (at);
