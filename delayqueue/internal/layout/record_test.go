package layout_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func TestRecordBytes(t *testing.T) {
	for want, record := range map[string]layout.Record{
		`{"event":"done","at":1,"due":0,"for":0,"max":0,"timeout":0}` + "\n": {Event: layout.Done, At: 1},

		`{"event":"retrying","at":5,"kind":"close","headers":{"a":"1\n2"},"due":1800000000000000001,"for":2,"max":25,` +
			`"timeout":1000000000,"attempts":2,"crashes":1,"history":[{"n":2,"by":"c","due":2,"start":3,"end":4,` +
			`"outcome":"failed","error":"no"}],"origin":"o","writer":"w"}` + "\n\x00\n\xff": {
			Event: layout.Retrying, At: 5, Kind: "close", Headers: map[string]string{"a": "1\n2"}, Payload: []byte("\x00\n\xff"),
			Due: 1800000000000000001, ScheduledFor: 2, MaxAttempts: 25, Timeout: time.Second, Attempts: 2, Crashes: 1,
			History: []layout.Attempt{{Number: 2, Consumer: "c", Due: 2, Started: 3, Ended: 4, Outcome: layout.OutcomeFailed, Error: "no"}},
			Origin:  "o", Writer: "w",
		},
	} {
		if got := string(record.Encode()); got != want {
			t.Errorf("Encode = %q, want %q", got, want)
		}
		if got, err := layout.DecodeRecord([]byte(want)); err != nil || !reflect.DeepEqual(got, record) {
			t.Errorf("DecodeRecord = %+v, %v, want %+v", got, err, record)
		}
	}
}

func TestDamagedRecords(t *testing.T) {
	for value, want := range map[string]string{
		"":                                "JSON",
		"plain text\n":                    "invalid character",
		"null\n":                          "no event",
		`{"event":"done"}`:                "no line break",
		`{"event":"started"}` + "\n":      "no due time",
		`{"event":"done","at":""}` + "\n": "cannot unmarshal",
		`{"event":"enqueued","max":1,"timeout":1}` + "\n": "no due time",
		`{"event":"enqueued","due":1,"timeout":1}` + "\n": "attempt limit",
		`{"event":"enqueued","due":1,"max":1}` + "\n":     "timeout",
	} {
		if _, err := layout.DecodeRecord([]byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("DecodeRecord(%q) = %v, want it to mention %q", value, err, want)
		}
	}
}

func TestClaimBytes(t *testing.T) {
	const stored = `{"by":"c","writer":"w","due":1,"start":2}`
	claim := layout.Claim{Consumer: "c", Writer: "w", Due: 1, Started: 2}
	if got := string(claim.Encode()); got != stored || layout.DecodeClaim([]byte(stored)) != claim {
		t.Errorf("Encode = %s, want %s and the same claim back", got, stored)
	}
	if got := layout.DecodeClaim([]byte(`{"by":"c","due":"soon"}`)); got != (layout.Claim{}) {
		t.Errorf("a damaged claim reads as %+v, want nobody's", got)
	}
}

func TestMemberBytes(t *testing.T) {
	const stored = `{"host":"h","concurrency":4,"draining":true,"features":["a"]}`
	member := layout.Member{Host: "h", Concurrency: 4, Draining: true, Features: []layout.Feature{"a"}}
	if got := string(member.Encode()); got != stored || !reflect.DeepEqual(layout.DecodeMember([]byte(stored)), member) {
		t.Errorf("Encode = %s, want %s and the same member back", got, stored)
	}
	if got := layout.DecodeMember([]byte("{")); !got.Draining {
		t.Errorf("a damaged member reads as %+v, want it draining", got)
	}
}
