-- Format 2. A process of format 1 finds this version in its next commit, and stops writing: it would neither record
-- events nor see a lease's renewals.

-- Orders a tenant's events across an import, and across a clock that went back.
ALTER TABLE tenants ADD COLUMN era INTEGER NOT NULL DEFAULT 0;
