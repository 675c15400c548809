-- Insert queue and request, and action if it is 'cancel'. The other columns are the relay's.
CREATE TABLE IF NOT EXISTS delayq_outbox (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue       text NOT NULL,
    action      text NOT NULL DEFAULT 'enqueue',
    request     text NOT NULL,
    row_key     text NOT NULL DEFAULT gen_random_uuid()::text,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    failed      boolean NOT NULL DEFAULT false,
    error       text
);

CREATE INDEX IF NOT EXISTS delayq_outbox_failed ON delayq_outbox (failed, id);

CREATE OR REPLACE FUNCTION delayq_outbox_notify() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY delayq_outbox;
    RETURN NULL;
END
$$;

-- Wakes the relay. Without it, the relay finds new rows by polling.
CREATE OR REPLACE TRIGGER delayq_outbox_notify AFTER INSERT ON delayq_outbox
    FOR EACH STATEMENT EXECUTE FUNCTION delayq_outbox_notify();

-- The first relay gives this outbox a name. Do not change it.
CREATE TABLE IF NOT EXISTS delayq_outbox_name (
    id   integer PRIMARY KEY,
    name text NOT NULL
);

-- The tasks whose effect a handler has committed.
CREATE TABLE IF NOT EXISTS delayq_once (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue       text NOT NULL,
    task_id     text NOT NULL,
    origin      text NOT NULL,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    UNIQUE (queue, task_id, origin)
);
