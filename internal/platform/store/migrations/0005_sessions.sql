-- +goose Up

-- A browser that has signed in.
CREATE TABLE sessions (
    digest     TEXT    PRIMARY KEY, -- of its cookie
    credential TEXT    NOT NULL,    -- the digest of its token, which may be the owner's
    expires    INTEGER NOT NULL
) STRICT;
