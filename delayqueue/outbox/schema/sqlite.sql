-- Insert queue and request, and action if it is 'cancel'. The other columns are the relay's.
CREATE TABLE IF NOT EXISTS delayq_outbox (
    id          INTEGER PRIMARY KEY,
    queue       TEXT NOT NULL,
    action      TEXT NOT NULL DEFAULT 'enqueue',
    request     TEXT NOT NULL,
    row_key     TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    inserted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    failed      INTEGER NOT NULL DEFAULT 0,
    error       TEXT
);

CREATE INDEX IF NOT EXISTS delayq_outbox_failed ON delayq_outbox (failed, id);

-- The first relay gives this outbox a name. Do not change it.
CREATE TABLE IF NOT EXISTS delayq_outbox_name (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL
);

-- The tasks whose effect a handler has committed.
CREATE TABLE IF NOT EXISTS delayq_once (
    id          INTEGER PRIMARY KEY,
    queue       TEXT NOT NULL,
    task_id     TEXT NOT NULL,
    origin      TEXT NOT NULL,
    inserted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    UNIQUE (queue, task_id, origin)
);
