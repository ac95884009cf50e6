-- Instants are milliseconds since 1970.

-- One row: the heartbeat that all processes share, and the last gap in it.
CREATE TABLE service (
    beat_at      INTEGER NOT NULL,
    alive_until  INTEGER NOT NULL,
    outage_from  INTEGER NOT NULL,
    outage_until INTEGER NOT NULL,
    -- Filled and emptied to learn whether there is room to write.
    probe        TEXT NOT NULL
) STRICT;
INSERT INTO service VALUES (0, 0, 0, 0, '');

CREATE TABLE tenants (
    id           TEXT NOT NULL PRIMARY KEY,
    version      INTEGER NOT NULL,
    stamp        INTEGER NOT NULL,
    committed_at INTEGER NOT NULL,
    next_due_at  INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX tenants_due ON tenants (next_due_at) WHERE next_due_at IS NOT NULL;

-- A ring of each tenant's latest commits. `changes` is null when too much changed to list.
CREATE TABLE log (
    tenant  TEXT NOT NULL,
    slot    INTEGER NOT NULL,
    version INTEGER NOT NULL,
    stamp   INTEGER NOT NULL,
    changes TEXT,
    PRIMARY KEY (tenant, slot)
) STRICT;

CREATE TABLE records (
    tenant     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    key        TEXT NOT NULL,
    live       INTEGER NOT NULL,
    expires_at INTEGER,
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, kind, key)
) STRICT;
CREATE INDEX records_live ON records (tenant) WHERE live = 1;
CREATE INDEX records_expiry ON records (expires_at) WHERE expires_at IS NOT NULL;
