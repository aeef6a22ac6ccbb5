-- +goose Up

CREATE TABLE shared_values (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE android_values (
    android INTEGER NOT NULL REFERENCES androids (id) ON DELETE CASCADE,
    name    TEXT    NOT NULL,
    value   TEXT    NOT NULL,
    PRIMARY KEY (android, name)
) STRICT;

CREATE TABLE pools (
    name TEXT PRIMARY KEY
) STRICT;

-- An issued line keeps its row, without its text, so that it cannot be added
-- again. Such rows outlast their pool.
CREATE TABLE pool_lines (
    id     INTEGER PRIMARY KEY, -- the order of issue
    pool   TEXT NOT NULL,
    digest BLOB NOT NULL,       -- SHA-256 of the line
    line   TEXT,                -- NULL once issued
    UNIQUE (pool, digest)
) STRICT;

CREATE INDEX pool_lines_left ON pool_lines (pool, id) WHERE line IS NOT NULL;

CREATE TABLE schedules (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    owner   TEXT    NOT NULL,
    created INTEGER NOT NULL,
    terms   TEXT    NOT NULL, -- api.ScheduleTerms as JSON
    enabled INTEGER NOT NULL,
    due     INTEGER NOT NULL,
    history TEXT    NOT NULL  -- api.ScheduleHistory as JSON
) STRICT;
