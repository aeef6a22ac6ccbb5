-- +goose Up

-- A request for approval. What would run is in memory only, so no row can make anything happen.
CREATE TABLE approvals (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    token   TEXT    NOT NULL, -- the name of the token that asked
    created INTEGER NOT NULL,
    state   TEXT    NOT NULL,
    ended   INTEGER NOT NULL, -- 0 while it is pending or running
    card    TEXT    NOT NULL  -- an api.Approval
) STRICT;
