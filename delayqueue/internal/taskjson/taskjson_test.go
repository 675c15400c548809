package taskjson_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)

var requests = rapid.Custom(func(t *rapid.T) delayqueue.Request {
	duration := func(name string) time.Duration { return time.Duration(rapid.Int64Range(0, 3e18).Draw(t, name)) }
	r := delayqueue.Request{
		ID:          rapid.String().Draw(t, "id"),
		Kind:        rapid.String().Draw(t, "kind"),
		Group:       rapid.String().Draw(t, "group"),
		Priority:    rapid.IntRange(delayqueue.MinPriority, delayqueue.MaxPriority).Draw(t, "priority"),
		MaxAttempts: rapid.IntMin(0).Draw(t, "attempts"),
		Timeout:     duration("timeout"),
		MaxDelay:    duration("max delay"),
		IfExists:    rapid.SampledFrom([]delayqueue.IfExists{"", delayqueue.RefuseUnfinished, delayqueue.Replace, delayqueue.RefuseAny}).Draw(t, "if exists"),
	}
	switch rapid.IntRange(0, 2).Draw(t, "payload") {
	case 1:
		r.Payload = rapid.SliceOfN(rapid.Byte(), 1, -1).Draw(t, "bytes")
	case 2:
		r.Payload = []byte(rapid.OneOf(rapid.StringN(1, -1, -1), rapid.SampledFrom([]string{"null", `"a"`, `{ "a": 1.0 }`, `\ud800`})).Draw(t, "text"))
	}
	if rapid.Bool().Draw(t, "has headers") {
		r.Headers = rapid.MapOfN(rapid.String(), rapid.String(), 1, 4).Draw(t, "headers")
	}
	if rapid.Bool().Draw(t, "has due time") {
		r.At = time.Unix(0, 0).Add(duration("due")).UTC()
	} else {
		r.Delay = duration("delay")
	}
	if rapid.Bool().Draw(t, "expires") {
		r.NotAfter = now.Add(duration("not after"))
	}
	return r
})

func TestDecodeReadsWhatEncodeWrites(t *testing.T) {
	for seed := range 500 {
		want := requests.Example(seed)
		text, err := taskjson.Encode(want)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if want.At.IsZero() {
			want.At, want.Delay = now.Add(want.Delay), 0
		}
		if got, err := taskjson.Decode(text, now); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: %s\ngot  %+v, %v\nwant %+v", seed, text, got, err, want)
		}
	}
}

func TestEncodeKeepsADelay(t *testing.T) {
	got, err := taskjson.Encode(delayqueue.Request{ID: "a", Delay: time.Minute, IfExists: delayqueue.Replace, MaxDelay: time.Hour})
	if want := `{"id":"a","delay":"1m0s","if_exists":"replace","max_delay":"1h0m0s"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestDecodeAccepts(t *testing.T) {
	for text, want := range map[string]delayqueue.Request{
		"\uFEFF {}\r\n":                   {At: now},
		`{"delay":"1h","not_after":"2h"}`: {At: now.Add(time.Hour), NotAfter: now.Add(2 * time.Hour)},
		`{"ID":"a","max_attempts":null}`:  {At: now, ID: "a"},
		`{"payload":[ 1.0, "\ud800" ]}`:   {At: now, Payload: []byte(`[ 1.0, "\ud800" ]`)},
		`{"priority":1000}`:               {At: now, Priority: 1000}, // which is for Validate to refuse
	} {
		if got, err := taskjson.Decode([]byte(text), now); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	long := strings.Repeat("9", 5000)
	for _, c := range [][2]string{
		{``, "write one JSON object"},
		{`{} {}`, "write one JSON object"},
		{`{"id":`, "write one JSON object"},
		{`null`, "a task is a JSON object"},
		{`[{}]`, "a task is a JSON object"},
		{"{\"id\":\"\xff\"}", "not UTF-8"},
		{`{"payload":"\ud800"}`, "half of a surrogate pair"},
		{`{"dealy":"1s"}`, `unknown field "dealy"; the fields are id, kind,`},
		{fmt.Sprintf(`{%q:1}`, long), "unknown field"},
		{`{"id":7}`, "id: write a string"},
		{`{"id":7,"id":"a"}`, "give each field once"},
		{`{"max_attempts":0}`, "max_attempts: write 1 or more"},
		{`{"priority":"1"}`, "priority: write a whole number"},
		{`{"priority":1.5}`, "priority: write a whole number"},
		{`{"if_exists":""}`, "if_exists: write one of refuse_unfinished, replace, refuse_any"},
		{`{"headers":{"a":null}}`, "headers: write a JSON object of strings"},
		{`{"headers":{` + strings.Repeat(`"a":"",`, 16<<10) + `"b":""}}`, "headers: there are more than"},
		{`{"payload_base64":[1]}`, "payload_base64: write standard base64"},
		{`{"payload_base64":"YQ==\n"}`, "payload_base64: write standard base64"},
		{`{"payload":"a","payload_base64":"YQ=="}`, "not both"},
		{`{"delay":"1s","due":"2030-01-01T00:00:00Z"}`, "not both"},
		{`{"due":"2030-01-01T00:00:00"}`, "due: the time has no offset"},
		{`{"delay":"30"}`, "delay: a duration needs a unit"},
		{`{"max_delay":"-1s"}`, "max_delay: a duration cannot be negative"},
		{fmt.Sprintf(`{"timeout":%q}`, long), "timeout: the limit"},
	} {
		_, err := taskjson.Decode([]byte(c[0]), now)
		if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), c[1]) || len(err.Error()) > 300 {
			t.Errorf("%.60s: got %.400v, want a short ErrInvalid with %q", c[0], err, c[1])
		}
	}
}
