CREATE TABLE fleet_tasks (
    tenant     TEXT COLLATE "C" NOT NULL,
    key        TEXT COLLATE "C" NOT NULL,
    live       BIGINT NOT NULL,
    expires_at BIGINT,
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX fleet_tasks_live ON fleet_tasks (tenant) WHERE live = 1;
