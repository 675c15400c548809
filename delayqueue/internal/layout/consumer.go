package layout

// Claim says who is running a task.
type Claim struct {
	Consumer string `json:"by"`
	// Writer is the request ID of the call that made the claim.
	Writer  string `json:"writer"`
	Due     Time   `json:"due"`
	Started Time   `json:"start"`
	// Deadline, if set, ends the claim in place of the consumer's lease.
	Deadline Time `json:"deadline,omitempty"`

	// Group is the task's, and Rule is the pattern that applied to it.
	Group string `json:"group,omitempty"`
	Rule  string `json:"rule,omitempty"`
	// Permit is the number of the attempt's permit, if it has one. It is put with a new claim,
	// and again whenever a claim with a deadline is.
	Permit int `json:"permit,omitempty"`
	// Held says that the task's ordered group waits for it.
	Held bool `json:"held,omitempty"`

	// ResultTooLong says that a receiver's work has succeeded, and its result was refused. The
	// deadline then completes the task.
	ResultTooLong bool `json:"result_too_long,omitempty"`
	// Checkpoint, once the attempt has stored one, stands in place of the record's.
	Checkpoint *Bytes `json:"checkpoint,omitempty"`

	Unknown Unknown `json:"-"`
}

// Encode returns the claim's stored bytes.
func (c Claim) Encode() []byte { return encode(c, c.Unknown) }

// DecodeClaim is the inverse of [Claim.Encode]. A damaged claim belongs to no
// consumer, so the leader recovers its task.
func DecodeClaim(value []byte) Claim {
	c, unknown := decodeOrZero[Claim](value)
	c.Unknown = unknown
	return c
}

// Member describes a consumer to the others.
type Member struct {
	Host string `json:"host"`
	// Concurrency is zero for a receiver, which has no handlers.
	Concurrency int       `json:"concurrency"`
	Spread      bool      `json:"spread,omitempty"`
	Draining    bool      `json:"draining,omitempty"`
	Features    []Feature `json:"features,omitempty"`

	Unknown Unknown `json:"-"`
}

// Encode returns the member's stored bytes.
func (m Member) Encode() []byte { return encode(m, m.Unknown) }

// DecodeMember is the inverse of [Member.Encode]. A damaged member reads as
// draining, so that it is never elected.
func DecodeMember(value []byte) Member {
	m, unknown, err := decode[Member](value)
	if err != nil {
		return Member{Draining: true}
	}
	m.Unknown = unknown
	return m
}
