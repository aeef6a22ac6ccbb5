-- +goose Up

-- Whether an Android still awaits the data that is being copied into it.
ALTER TABLE androids ADD COLUMN filling INTEGER NOT NULL DEFAULT 0;

-- What the farm chose for an Android and keeps from one start to the next.
CREATE TABLE choices (
    android INTEGER NOT NULL REFERENCES androids (id) ON DELETE CASCADE,
    kind    TEXT    NOT NULL, -- such as vpn_profile or gpu
    value   TEXT    NOT NULL,
    PRIMARY KEY (android, kind)
) STRICT;

-- The image that each name stood for when it was first used, or last accepted.
CREATE TABLE image_pins (
    reference TEXT    PRIMARY KEY,
    digest    TEXT    NOT NULL,
    pinned    INTEGER NOT NULL
) STRICT;
