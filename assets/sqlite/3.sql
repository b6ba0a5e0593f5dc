ALTER TABLE audit ADD COLUMN family TEXT;
CREATE INDEX audit_by_family ON audit (family) WHERE family IS NOT NULL;
