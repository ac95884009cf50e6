-- Format 2. A process of format 1 finds this version in its next commit, and stops writing: it would neither record
-- events nor see a lease's renewals. Every commit locks a row of this table before it looks, so none slips past.

-- Orders a tenant's events across an import, and across a clock that went back.
ALTER TABLE tenants ADD COLUMN era BIGINT NOT NULL DEFAULT 0;
