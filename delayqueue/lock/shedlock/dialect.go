package shedlock

// dialect has a database's statements, each with %s for the table. Times are the
// database's own, in UTC, as Java writes them with usingDbTime. No statement
// deletes: Java remembers that a row exists, and would never take that lock again.
type dialect struct {
	create string
	take   string // name, milliseconds, holder
	holds  string // name, holder
	expire string // milliseconds, name, holder
}

const postgresNow = `timezone('utc', CURRENT_TIMESTAMP)`

var postgres = dialect{
	create: `CREATE TABLE %s (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP NOT NULL, ` +
		`locked_at TIMESTAMP NOT NULL, locked_by VARCHAR(255) NOT NULL)`,
	take: `INSERT INTO %s AS held (name, lock_until, locked_at, locked_by)
		VALUES ($1, ` + postgresNow + ` + $2::bigint * INTERVAL '1 millisecond', ` + postgresNow + `, $3)
		ON CONFLICT (name) DO UPDATE
		SET lock_until = EXCLUDED.lock_until, locked_at = EXCLUDED.locked_at, locked_by = EXCLUDED.locked_by
		WHERE held.lock_until <= EXCLUDED.locked_at`,
	holds: `SELECT COUNT(*) FROM %s WHERE name = $1 AND locked_by = $2 AND lock_until > ` + postgresNow,
	expire: `UPDATE %s SET lock_until = ` + postgresNow + ` + $1::bigint * INTERVAL '1 millisecond'
		WHERE name = $2 AND locked_by = $3 AND lock_until > ` + postgresNow,
}

var mysql = dialect{
	create: `CREATE TABLE %s (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3) NOT NULL, ` +
		`locked_at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), locked_by VARCHAR(255) NOT NULL)`,
	// An assignment sees those before it, so lock_until comes last.
	take: `INSERT INTO %s (name, lock_until, locked_at, locked_by)
		VALUES (?, UTC_TIMESTAMP(3) + INTERVAL ? * 1000 MICROSECOND, UTC_TIMESTAMP(3), ?)
		ON DUPLICATE KEY UPDATE
		locked_by = IF(lock_until <= UTC_TIMESTAMP(3), VALUES(locked_by), locked_by),
		locked_at = IF(lock_until <= UTC_TIMESTAMP(3), VALUES(locked_at), locked_at),
		lock_until = IF(lock_until <= UTC_TIMESTAMP(3), VALUES(lock_until), lock_until)`,
	holds: `SELECT COUNT(*) FROM %s WHERE name = ? AND locked_by = ? AND lock_until > UTC_TIMESTAMP(3)`,
	expire: `UPDATE %s SET lock_until = UTC_TIMESTAMP(3) + INTERVAL ? * 1000 MICROSECOND
		WHERE name = ? AND locked_by = ? AND lock_until > UTC_TIMESTAMP(3)`,
}
