package layout

import (
	"cmp"
	"time"
)

// Defaults are the values that a queue's tasks get if they have none. A zero field is not set.
type Defaults struct {
	MaxAttempts int           `json:"max,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	Retention   time.Duration `json:"retention,omitempty"`

	Unknown Unknown `json:"-"`
}

// BuiltIn returns the defaults of a queue that has stored none.
func BuiltIn() Defaults {
	return Defaults{MaxAttempts: 25, Timeout: 30 * time.Minute, Retention: 24 * time.Hour}
}

// Or returns d with the value of other for each field that is not set.
func (d Defaults) Or(other Defaults) Defaults {
	d.MaxAttempts = cmp.Or(d.MaxAttempts, other.MaxAttempts)
	d.Timeout = cmp.Or(d.Timeout, other.Timeout)
	d.Retention = cmp.Or(d.Retention, other.Retention)
	return d
}

// Encode returns the stored bytes, or nil if nothing is set. The key is then absent.
func (d Defaults) Encode() []byte {
	if d == (Defaults{}) {
		return nil
	}
	return encode(d, d.Unknown)
}

// DecodeDefaults is the inverse of [Defaults.Encode]. An absent, damaged or negative value is not set.
func DecodeDefaults(value []byte) Defaults {
	d, unknown := decodeOrZero[Defaults](value)
	return Defaults{MaxAttempts: max(d.MaxAttempts, 0), Timeout: max(d.Timeout, 0), Retention: max(d.Retention, 0), Unknown: unknown}
}
