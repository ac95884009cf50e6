CREATE TABLE fleet_tasks (
    tenant     TEXT NOT NULL,
    key        TEXT NOT NULL,
    live       INTEGER NOT NULL,
    expires_at INTEGER,
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT;
CREATE INDEX fleet_tasks_live ON fleet_tasks (tenant) WHERE live = 1;
