-- +goose Up

-- It has one row.
CREATE TABLE backup_state (
    lineage  TEXT NOT NULL, -- random: tells this database's own copies from any other's
    schedule TEXT NOT NULL  -- api.BackupSchedule as JSON
) STRICT;

INSERT INTO backup_state (lineage, schedule) VALUES (lower(hex(randomblob(16))), '{}');
