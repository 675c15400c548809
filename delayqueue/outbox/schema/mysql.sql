-- Insert queue and request, and action if it is 'cancel'. The other columns are the relay's.
CREATE TABLE IF NOT EXISTS delayq_outbox (
    id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    queue       TEXT NOT NULL,
    action      VARCHAR(255) NOT NULL DEFAULT 'enqueue',
    request     LONGTEXT NOT NULL,
    row_key     VARCHAR(36) NOT NULL DEFAULT (UUID()),
    inserted_at DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    failed      BOOLEAN NOT NULL DEFAULT false,
    error       TEXT,
    INDEX delayq_outbox_failed (failed, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The first relay gives this outbox a name. Do not change it.
CREATE TABLE IF NOT EXISTS delayq_outbox_name (
    id   INTEGER NOT NULL PRIMARY KEY,
    name VARCHAR(32) NOT NULL
) ENGINE = InnoDB;

-- The tasks whose effect a handler has committed.
CREATE TABLE IF NOT EXISTS delayq_once (
    id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    queue       VARBINARY(64) NOT NULL,
    task_id     VARBINARY(256) NOT NULL,
    origin      VARBINARY(64) NOT NULL,
    inserted_at DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    UNIQUE (queue, task_id, origin)
) ENGINE = InnoDB;
