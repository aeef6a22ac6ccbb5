-- +goose Up

-- A volume that is still being filled, or is no longer used. Only these are ever swept.
CREATE TABLE loose_volumes (
    runtime TEXT NOT NULL,
    name    TEXT NOT NULL,
    owner   TEXT NOT NULL, -- the uid in its label
    PRIMARY KEY (runtime, name)
) STRICT;

CREATE TABLE snapshots (
    name  TEXT PRIMARY KEY,
    uid   TEXT NOT NULL,
    facts TEXT NOT NULL, -- api.Snapshot as JSON
    spec  TEXT NOT NULL  -- its Android's api.Spec as JSON
) STRICT;
