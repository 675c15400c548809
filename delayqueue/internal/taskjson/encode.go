package taskjson

import (
	"encoding/json"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// Encode is the inverse of [Decode], including if_exists and max_delay. A Delay stays a "delay".
// The result is one line.
//
// Call [delayqueue.Request.Validate] first: an invalid request may be read back as another.
func Encode(r delayqueue.Request) ([]byte, error) {
	out := struct {
		ID          string              `json:"id,omitempty"`
		Kind        string              `json:"kind,omitempty"`
		Payload     string              `json:"payload,omitempty"`
		Base64      []byte              `json:"payload_base64,omitempty"`
		Headers     map[string]string   `json:"headers,omitempty"`
		Group       string              `json:"group,omitempty"`
		Priority    int                 `json:"priority,omitempty"`
		Due         time.Time           `json:"due,omitzero"`
		Delay       string              `json:"delay,omitempty"`
		NotAfter    time.Time           `json:"not_after,omitzero"`
		MaxAttempts int                 `json:"max_attempts,omitempty"`
		Timeout     string              `json:"timeout,omitempty"`
		IfExists    delayqueue.IfExists `json:"if_exists,omitempty"`
		MaxDelay    string              `json:"max_delay,omitempty"`
	}{
		ID: r.ID, Kind: r.Kind, Headers: r.Headers, Group: r.Group, Priority: r.Priority,
		Due: r.At.UTC(), NotAfter: r.NotAfter.UTC(), MaxAttempts: r.MaxAttempts, IfExists: r.IfExists,
		Delay: durationText(r.Delay), Timeout: durationText(r.Timeout), MaxDelay: durationText(r.MaxDelay),
	}
	out.Payload, out.Base64 = wire.TextOrBinary(r.Payload)
	return json.Marshal(out)
}

// durationText leaves out a duration that is not positive.
func durationText(d time.Duration) string {
	if d <= 0 {
		return ""
	}
	return d.String()
}
