-- +goose Up

CREATE TABLE leases (
    n      INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL -- an api.Lease, with its token's digest
) STRICT;

-- An Android from the grant of a lease until its reset is confirmed. The key rules out two holders.
CREATE TABLE holdings (
    uid    TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE lease_usage (
    month   TEXT NOT NULL,
    token   TEXT NOT NULL,
    minutes REAL NOT NULL,
    PRIMARY KEY (month, token)
) STRICT;

CREATE TABLE app_sessions (
    name   TEXT PRIMARY KEY COLLATE NOCASE,
    record TEXT NOT NULL
) STRICT;
