-- +goose Up

-- A channel's credentials are in the vault.
CREATE TABLE channels (
    name   TEXT PRIMARY KEY COLLATE NOCASE,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE deliveries (
    n        INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT    NOT NULL UNIQUE, -- random: a button names its card by this
    channel  TEXT    NOT NULL REFERENCES channels (name) ON DELETE CASCADE,
    subject  TEXT    NOT NULL,        -- those of one subject are sent in order
    notice   TEXT    NOT NULL,        -- an api.Notice
    state    TEXT    NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due      INTEGER NOT NULL,
    error    TEXT    NOT NULL DEFAULT '',
    message  TEXT    NOT NULL DEFAULT '' -- the platform's name for what was posted
) STRICT;

CREATE INDEX deliveries_by_subject ON deliveries (channel, state, subject, n);
