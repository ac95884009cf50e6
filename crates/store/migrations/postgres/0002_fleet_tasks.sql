CREATE TABLE fleet_tasks (
    tenant     TEXT COLLATE "C" NOT NULL,
    key        TEXT COLLATE "C" NOT NULL,
    live       BIGINT NOT NULL,
    expires_at BIGINT,
    status     TEXT COLLATE "C" NOT NULL,
    -- scheduled_start, or with none created_at.
    due_at     BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    zone_id    TEXT COLLATE "C" NOT NULL,
    robot_id   TEXT COLLATE "C",
    -- For statistics: set only on the task that finishes a piece of work.
    work_at     BIGINT,
    work_id     TEXT COLLATE "C",
    -- outcome,retried,in_slot,wait_ms,duration_ms,completion_rate,failure_reason
    measures    TEXT,
    worker      TEXT COLLATE "C",
    task_type   TEXT COLLATE "C",
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX fleet_tasks_status ON fleet_tasks (tenant, status, due_at, key);
CREATE INDEX fleet_tasks_zone ON fleet_tasks (tenant, zone_id, status, due_at, key);
CREATE INDEX fleet_tasks_robot ON fleet_tasks (tenant, robot_id, status, due_at, key) WHERE robot_id IS NOT NULL;
CREATE INDEX fleet_tasks_work ON fleet_tasks (tenant, work_at)
    INCLUDE (work_id, measures, zone_id, worker, task_type)
    WHERE work_at IS NOT NULL;
