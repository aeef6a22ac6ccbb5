-- +goose Up

-- A task that runs flows or tests.
CREATE TABLE runs (
    task     INTEGER PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    name     TEXT    NOT NULL,
    dry_run  INTEGER NOT NULL,
    single   INTEGER NOT NULL, -- it is of one flow, whose report is the task's output
    androids TEXT    NOT NULL, -- []api.SuiteAndroid as JSON
    cases    TEXT    NOT NULL, -- []api.Case as JSON, without states and attempts
    errors   TEXT    NOT NULL, -- []string as JSON
    request  BLOB              -- sealed, for a run that goes on after a restart
) STRICT;

-- +goose StatementBegin
CREATE TRIGGER forget_run_request AFTER UPDATE OF finished ON tasks BEGIN
    UPDATE runs SET request = NULL WHERE task = NEW.id;
END;
-- +goose StatementEnd

CREATE TABLE run_attempts (
    task     INTEGER NOT NULL REFERENCES runs (task) ON DELETE CASCADE,
    number   INTEGER NOT NULL, -- in the order in which they began
    position INTEGER NOT NULL, -- of its case in runs.cases
    ended    INTEGER NOT NULL,
    attempt  TEXT    NOT NULL, -- api.Attempt as JSON; until it ends, as if interrupted
    PRIMARY KEY (task, number)
) STRICT;

-- How long each case takes when it passes, so that the longest can start first.
CREATE TABLE run_durations (
    name    TEXT    PRIMARY KEY,
    ms      INTEGER NOT NULL,
    updated INTEGER NOT NULL
) STRICT;

CREATE INDEX run_durations_by_age ON run_durations (updated);
