-- The audit index is a projection, so it is made anew and filled from the events.
DROP TABLE audit;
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
  latest INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_commit ON audit (commit_id) WHERE commit_id IS NOT NULL;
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
