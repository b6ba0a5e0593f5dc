SET search_path = rigyard;
-- The functions rely on each statement seeing what was committed before it began.
SET default_transaction_isolation = 'read committed';
SET statement_timeout = '30s';
SET idle_in_transaction_session_timeout = '30s';
SET jit = off;
-- The database then lets go of a server that was cut off, and of its locks, within about ten seconds.
SET tcp_keepalives_idle = 5;
SET tcp_keepalives_interval = 1;
SET tcp_keepalives_count = 5;
SET tcp_user_timeout = 10000;
-- Whatever else the database is set to, an event is on disk before it is acknowledged.
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
