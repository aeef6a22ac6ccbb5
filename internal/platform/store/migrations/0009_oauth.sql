-- +goose Up
ALTER TABLE grants ADD COLUMN access TEXT NOT NULL DEFAULT ''; -- SHA-256 of an OAuth access token
ALTER TABLE grants ADD COLUMN access_expires INTEGER NOT NULL DEFAULT 0;

CREATE TABLE oauth_clients (
    id        TEXT    NOT NULL PRIMARY KEY,
    name      TEXT    NOT NULL,
    redirects TEXT    NOT NULL, -- JSON
    allowed   INTEGER NOT NULL  -- 1 once the owner has consented to it
) STRICT;

CREATE TABLE oauth_grants (
    kind      TEXT    NOT NULL DEFAULT 'token',
    name      TEXT    NOT NULL PRIMARY KEY,
    client    TEXT    NOT NULL REFERENCES oauth_clients (id),
    redirect  TEXT    NOT NULL,
    family    TEXT    NOT NULL UNIQUE, -- SHA-256 of the part that all its refresh tokens share
    refresh   TEXT    NOT NULL,        -- SHA-256 of the latest
    refreshed INTEGER NOT NULL,
    FOREIGN KEY (kind, name) REFERENCES grants (kind, name) ON DELETE CASCADE
) STRICT;
