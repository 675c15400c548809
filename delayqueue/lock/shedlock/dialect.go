package shedlock

import "regexp"

// dialect has a database's statements, each with %s for the table. Times are the
// database's own, in UTC, as Java writes them with usingDbTime. No statement
// deletes: Java remembers that a row exists, and would never take that lock again.
type dialect struct {
	create string
	// alter gives both time columns a type that timeType matches.
	alter string
	// columns lists the table's columns. Each row begins with a name and a type.
	columns string
	// timeType matches the types that can hold a time, and captures the number of digits
	// after the second. A type that does not give it has defaultDigits.
	timeType      *regexp.Regexp
	defaultDigits string

	// survey counts a lock's rows, and those that were taken in the future. Ten minutes is
	// less than any two zones differ by.
	survey string // name
	take   string // name, milliseconds, holder
	holds  string // name, holder
	expire string // milliseconds, name, holder
}

const postgresNow = `timezone('utc', CURRENT_TIMESTAMP)`

var postgres = dialect{
	create: `CREATE TABLE %s (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP NOT NULL, ` +
		`locked_at TIMESTAMP NOT NULL, locked_by VARCHAR(255) NOT NULL)`,
	// What zone the stored times are in cannot be known, so this ends every lock.
	alter: `ALTER TABLE %s ALTER lock_until TYPE TIMESTAMP USING ` + postgresNow + `, ` +
		`ALTER locked_at TYPE TIMESTAMP USING ` + postgresNow,
	// A domain counts as its base type. The cast through text looks the name up at each run.
	columns: `SELECT attname, format_type(COALESCE(NULLIF(typbasetype, 0), atttypid), GREATEST(atttypmod, typtypmod))
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = '%s'::text::regclass`,
	timeType:      regexp.MustCompile(`^timestamp(?:\((\d)\))? without time zone$`),
	defaultDigits: "6",

	survey: `SELECT COUNT(*), COUNT(CASE WHEN locked_at > ` + postgresNow + ` + INTERVAL '10 minutes' THEN 1 END)
		FROM %s WHERE name = $1`,
	take: `INSERT INTO %s AS held (name, lock_until, locked_at, locked_by)
		VALUES ($1, ` + postgresNow + ` + $2::bigint * INTERVAL '1 millisecond', ` + postgresNow + `, $3)
		ON CONFLICT (name) DO UPDATE
		SET lock_until = EXCLUDED.lock_until, locked_at = EXCLUDED.locked_at, locked_by = EXCLUDED.locked_by
		WHERE held.lock_until <= ` + postgresNow,
	holds: `SELECT COUNT(*) FROM %s WHERE name = $1 AND locked_by = $2 AND lock_until > ` + postgresNow,
	expire: `UPDATE %s SET lock_until = ` + postgresNow + ` + $1::bigint * INTERVAL '1 millisecond'
		WHERE name = $2 AND locked_by = $3 AND lock_until > ` + postgresNow,
}

var mysql = dialect{
	// ShedLock's own table has TIMESTAMP, which the server converts by the connection's zone.
	create: `CREATE TABLE %s (name VARCHAR(64) PRIMARY KEY, lock_until DATETIME(3) NOT NULL, ` +
		`locked_at DATETIME(3) NOT NULL, locked_by VARCHAR(255) NOT NULL)`,
	alter:         `ALTER TABLE %s MODIFY lock_until DATETIME(3) NOT NULL, MODIFY locked_at DATETIME(3) NOT NULL`,
	columns:       `SHOW COLUMNS FROM %s`,
	timeType:      regexp.MustCompile(`^(?:datetime|timestamp)(?:\((\d)\))?`),
	defaultDigits: "0",

	survey: `SELECT COUNT(*), COUNT(CASE WHEN locked_at > UTC_TIMESTAMP(3) + INTERVAL 10 MINUTE THEN 1 END)
		FROM %s WHERE name = ?`,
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
