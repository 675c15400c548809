package layout

import (
	"cmp"
	"time"
)

// Details are the parts of a [Rule] that release 1 does not have.
type Details struct {
	Set string `json:"set,omitempty"`
	// Expr is the expression as it was written in Dialect. Both are set, or neither.
	Dialect string `json:"dialect,omitempty"`
	Expr    string `json:"expr,omitempty"`

	Start  Time          `json:"start,omitempty"`
	End    Time          `json:"end,omitempty"`
	Jitter time.Duration `json:"jitter,omitempty"`

	// OwnAttempts and OwnTimeout say that the owner gave the value, although it equals the built-in
	// one. Otherwise a built-in value stands for the queue's default.
	OwnAttempts bool `json:"own_max,omitempty"`
	OwnTimeout  bool `json:"own_timeout,omitempty"`

	Unknown Unknown `json:"-"`
}

// storedDetails also say which expression they belong to, since release 1 may put another.
type storedDetails struct {
	Details
	ForExpr string `json:"for_expr"`
	ForZone string `json:"for_zone,omitempty"`
}

// Written returns the expression as its owner wrote it.
func (r Rule) Written() string { return cmp.Or(r.Details.Expr, r.Expr) }

// EncodeDetails returns the stored bytes of a rule's details, or nil if it has none.
func (r Rule) EncodeDetails() []byte {
	if r.Details == (Details{}) {
		return nil
	}
	return encode(storedDetails{r.Details, r.Expr, r.Zone}, r.Details.Unknown)
}

// DecodeDetails is the inverse of [Rule.EncodeDetails]. Of details that were stored for another
// expression or zone, it returns only the set.
func (r Rule) DecodeDetails(value []byte) (Details, error) {
	stored, unknown, err := decode[storedDetails](value)
	if err != nil {
		return Details{}, err
	}
	if stored.ForExpr != r.Expr || stored.ForZone != r.Zone {
		return Details{Set: stored.Set}, nil
	}
	stored.Unknown = unknown
	return stored.Details, nil
}

// Set is what was last applied to a set of schedules.
type Set struct {
	Version int64 `json:"version"`
	// Digest stands for the list of schedules, so that replicas with the same list can apply it together.
	Digest string `json:"digest,omitempty"`

	Unknown Unknown `json:"-"`
}

// Encode returns the set's stored bytes.
func (s Set) Encode() []byte { return encode(s, s.Unknown) }

// DecodeSet is the inverse of [Set.Encode]. A damaged set has version zero, so that any apply repairs it.
func DecodeSet(value []byte) Set {
	s, unknown := decodeOrZero[Set](value)
	s.Unknown = unknown
	return s
}
