CREATE TABLE fleet_tasks (
    tenant     TEXT NOT NULL,
    key        TEXT NOT NULL,
    live       INTEGER NOT NULL,
    expires_at INTEGER,
    status     TEXT NOT NULL,
    -- scheduled_start, or with none created_at.
    due_at     INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    zone_id    TEXT NOT NULL,
    robot_id   TEXT,
    -- For statistics: set only on the task that finishes a piece of work.
    work_at     INTEGER,
    work_id     TEXT,
    -- outcome,retried,in_slot,wait_ms,duration_ms,completion_rate,failure_reason
    measures    TEXT,
    worker      TEXT,
    task_type   TEXT,
    body       TEXT NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT;
CREATE INDEX fleet_tasks_status ON fleet_tasks (tenant, status, due_at, key);
CREATE INDEX fleet_tasks_zone ON fleet_tasks (tenant, zone_id, status, due_at, key);
CREATE INDEX fleet_tasks_robot ON fleet_tasks (tenant, robot_id, status, due_at, key) WHERE robot_id IS NOT NULL;
CREATE INDEX fleet_tasks_work ON fleet_tasks
    (tenant, work_at, work_id, measures, zone_id, worker, task_type)
    WHERE work_at IS NOT NULL;
