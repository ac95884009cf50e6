-- Instants are milliseconds since 1970. Keys use the "C" collation, so that they sort as they do in memory.

-- One row: the heartbeat that all processes share, and the last gap in it.
CREATE TABLE service (
    id           BIGINT PRIMARY KEY,
    beat_at      BIGINT NOT NULL,
    alive_until  BIGINT NOT NULL,
    outage_from  BIGINT NOT NULL,
    outage_until BIGINT NOT NULL,
    -- Filled and emptied to learn whether there is room to write.
    probe        TEXT NOT NULL
);
INSERT INTO service VALUES (1, 0, 0, 0, 0, '');

CREATE TABLE tenants (
    id           TEXT COLLATE "C" PRIMARY KEY,
    version      BIGINT NOT NULL,
    stamp        BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    next_due_at  BIGINT
) WITH (fillfactor = 50);
CREATE INDEX tenants_due ON tenants (next_due_at) WHERE next_due_at IS NOT NULL;

-- A ring of each tenant's latest commits. `changes` is null when too much changed to list.
CREATE TABLE log (
    tenant  TEXT COLLATE "C" NOT NULL,
    slot    BIGINT NOT NULL,
    version BIGINT NOT NULL,
    stamp   BIGINT NOT NULL,
    changes TEXT,
    PRIMARY KEY (tenant, slot)
);

CREATE TABLE records (
    tenant     TEXT COLLATE "C" NOT NULL,
    kind       TEXT COLLATE "C" NOT NULL,
    key        TEXT COLLATE "C" NOT NULL,
    live       BIGINT NOT NULL,
    expires_at BIGINT,
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, kind, key)
);
CREATE INDEX records_live ON records (tenant) WHERE live = 1;
CREATE INDEX records_expiry ON records (expires_at) WHERE expires_at IS NOT NULL;
