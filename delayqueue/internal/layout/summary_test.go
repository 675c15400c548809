package layout

import (
	"reflect"
	"testing"
)

func TestASummaryHasAllButThePayloadAndTheEarlierAttempts(t *testing.T) {
	const tricky = `"history":[{"n":1},{"n":2}]`
	for attempts := 2; attempts <= 4; attempts++ {
		want := Record{Event: Dead, Kind: tricky, Headers: map[string]string{"history": tricky, "n": tricky}, Origin: "o", Payload: []byte(tricky)}
		for n := range attempts {
			want.History = append(want.History, Attempt{Number: n, Error: tricky})
		}
		got, err := DecodeRecord(Summary(want.Encode()))
		if want.Payload, want.History = nil, want.History[attempts-1:]; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
}
