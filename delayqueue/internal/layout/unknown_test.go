package layout_test

import (
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// added are fields that a later release might add. The number does not fit a float64.
const added = `"colour":"a\nb","limits":{"big":12345678901234567890123,"none":null}`

func TestRewritingKeepsUnknownFields(t *testing.T) {
	for stored, rewrite := range map[string]func([]byte) []byte{
		`{"event":"done","at":1,"due":0,"for":0,"max":0,"timeout":0,` +
			`"history":[{"n":1,"due":2,"start":3,"end":4,"outcome":"new",ADDED}],ADDED}` + "\npayload": func(value []byte) []byte {
			record, _ := layout.DecodeRecord(value)
			return record.Encode()
		},
		`{"expr":"@daily","missed":"once","overlap":"skip","max":1,"timeout":1,` +
			`"skips":[{"first":1,"last":2,"count":2,"reason":"new",ADDED}],ADDED}` + "\npayload": func(value []byte) []byte {
			schedule, _ := layout.DecodeSchedule(value)
			return schedule.Encode()
		},
		`{"by":"c","writer":"w","due":1,"start":2,ADDED}`:       func(value []byte) []byte { return layout.DecodeClaim(value).Encode() },
		`{"host":"h","concurrency":4,"features":["new"],ADDED}`: func(value []byte) []byte { return layout.DecodeMember(value).Encode() },
	} {
		stored = strings.ReplaceAll(stored, "ADDED", added)
		if got := string(rewrite([]byte(stored))); got != stored {
			t.Errorf("rewrote\n%s\nas\n%s", stored, got)
		}
	}
}

func TestAKnownFieldIsNeverKeptAsUnknown(t *testing.T) {
	claim := layout.DecodeClaim([]byte(`{"new":1, "BY":"c", "deadline":5, "writer":"w"} `))
	claim.Consumer, claim.Deadline = "d", 0
	if got, want := string(claim.Encode()), `{"by":"d","writer":"w","due":0,"start":0,"new":1}`; got != want {
		t.Errorf("Encode = %s, want %s", got, want)
	}
}

func TestTextAfterAnObjectIsDamage(t *testing.T) {
	if got := layout.DecodeClaim([]byte(`{"by":"c"}}`)); got != (layout.Claim{}) {
		t.Errorf("the claim reads as %+v, want nobody's", got)
	}
}
