-- +goose Up

-- Times are Unix milliseconds; 0 means none.

CREATE TABLE androids (
    id       INTEGER PRIMARY KEY,
    runtime  TEXT    NOT NULL,
    source   TEXT    NOT NULL, -- an attached device's address or serial
    uid      TEXT    NOT NULL, -- random: tells apart Androids that have had the same id
    volume   TEXT    NOT NULL, -- the data volume that the farm made for it
    spec     TEXT    NOT NULL, -- api.Spec as JSON
    reverses TEXT    NOT NULL, -- []api.Reverse as JSON
    running  INTEGER NOT NULL, -- whether it should run
    started  INTEGER NOT NULL, -- whether it ever has
    created  INTEGER NOT NULL
) STRICT;

CREATE TABLE tasks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    kind     TEXT    NOT NULL,
    title    TEXT    NOT NULL,
    owner    TEXT    NOT NULL,
    private  INTEGER NOT NULL, -- only its owner and admins see its output
    targets  TEXT    NOT NULL, -- Android ids as JSON
    params   TEXT,             -- JSON, for a task that is taken up again after a restart
    state    TEXT    NOT NULL,
    error    TEXT    NOT NULL,
    created  INTEGER NOT NULL,
    finished INTEGER NOT NULL
) STRICT;

CREATE TABLE task_results (
    task    INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    android INTEGER NOT NULL,
    ok      INTEGER NOT NULL,
    code    TEXT    NOT NULL,
    detail  TEXT    NOT NULL,
    output  TEXT,                -- api.Output as JSON
    PRIMARY KEY (task, android)
) STRICT;

CREATE TABLE grants (
    kind       TEXT    NOT NULL, -- token or adb
    name       TEXT    NOT NULL,
    credential TEXT    NOT NULL UNIQUE, -- a token's SHA-256, or an ADB public key
    scope      TEXT    NOT NULL,
    androids   TEXT    NOT NULL, -- Android ids as JSON; null for all
    created    INTEGER NOT NULL,
    expires    INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT;

CREATE TABLE idempotency (
    caller  TEXT    NOT NULL,
    key     TEXT    NOT NULL,
    request TEXT    NOT NULL, -- SHA-256 of the method, URL and body
    status  INTEGER NOT NULL, -- 0 until the answer is stored
    answer  BLOB    NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (caller, key)
) STRICT;
