package taskfile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

// pipe returns a reader that cannot seek.
func pipe(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }

func open(t *testing.T, text string, options taskfile.Options) *taskfile.File {
	t.Helper()
	file, err := taskfile.Open(t.Context(), pipe(text), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// read returns a file's tasks as JSON Lines.
func read(t *testing.T, text string, options taskfile.Options) string {
	t.Helper()
	var out strings.Builder
	for entry, err := range open(t, text, options).Entries() {
		if err := errors.Join(err, json.NewEncoder(&out).Encode(entry)); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	t.Parallel()
	const want = `{"id":"007","payload":"Zoë","due":"2030-03-04T09:00:00Z","max_attempts":3}
{"id":"8","payload":"{\"n\":1}","delay":"1h30m0s"}
`
	const table = "id,payload,due,delay,max_attempts\n007,Zoë,2030-03-04T09:00:00Z,,3\n8,\"{\"\"n\"\":1}\",,1h30m,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"JSON Lines": want,
		"array": `[
			{"ID": "007", "payload": "Zoë", "due": 1898845200, "maxAttempts": "3", "kind": null, "state": "dead"},
			{"id": 8, "payload": {"n":1}, "delay": "90m"}]`,
		"CSV":             table,
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(table, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(table, "\n", "\r"),
		"UTF-16":          utf16,
		"semicolons":      strings.ReplaceAll(table, ",", ";"),
		"spaces":          strings.ReplaceAll(table, ",", ", "),
		"title and gaps":  "[Draft] Tasks, due, \"soon\n\n" + strings.ReplaceAll(table, "\n", ",\n,,,,,\n\n"),
		"TSV of raw JSON": " ID \tPayload\tDUE\tDelay\tMax Attempts\n007\tZoë\t1898845200000\t\t3.0\n8\t{\"n\":1}\t\t1h 30m\t",
	} {
		if got := read(t, text, taskfile.Options{}); got != want {
			t.Errorf("%s reads as\n%s", name, got)
		}
	}
}

func TestAJSONPayloadIsReadAsWritten(t *testing.T) {
	t.Parallel()
	for name, payload := range wiretest.Payloads() {
		for _, text := range []string{`{"payload": ` + payload + " }\n", `[{"payload":` + payload + `}]`} {
			var got []string
			for entry, err := range open(t, text, taskfile.Options{}).Entries() {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, string(entry.Request.Payload))
			}
			if len(got) != 1 || got[0] != payload {
				t.Errorf("%s: got %.100q, want %.100q", name, got, payload)
			}
		}
	}
}

func TestDefaultsFillWhatATaskLeavesOut(t *testing.T) {
	t.Parallel()
	got := read(t, `{"kind":"own","headers":{"b":"3"},"due":"2030-03-04 09:00"} {"payload_base64":"/w=="}`, taskfile.Options{
		Defaults: delayqueue.Request{ID: "unused", Kind: "mail", Delay: time.Hour, Headers: map[string]string{"a": "1", "b": "2"}},
		Zone:     time.FixedZone("", 3600),
	})
	const want = `{"kind":"own","headers":{"a":"1","b":"3"},"due":"2030-03-04T08:00:00Z"}
{"kind":"mail","payload_base64":"/w==","headers":{"a":"1","b":"2"},"delay":"1h0m0s"}
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestGroupAndPriority(t *testing.T) {
	t.Parallel()
	const want = `{"id":"a","group":"租户/7 east","priority":-100}
{"id":"b","group":"007"}
{"id":"c","group":"default","priority":5}
`
	for name, text := range map[string]string{
		"CSV":           "id,Group,Priority\na, 租户/7 east ,-100.0\nb,007,0\nc,,\n",
		"a spreadsheet": "id;group;priority\na;租户/7 east;\u22121.0E+02\nb;007;0E+00\nc;;\n",
		"a list of tasks": `{"id":"a","group":"租户/7 east","priority":-100,"reason":"group_order","waits_for":"b"}
			{"id":"b","group":"007","priority":"+0"} {"id":"c","group":null}`,
	} {
		if got := read(t, text, taskfile.Options{Defaults: delayqueue.Request{Group: "default", Priority: 5}}); got != want {
			t.Errorf("%s reads as\n%s", name, got)
		}
	}
}

func TestProblemsNameTheirLineAndCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Title\nid,due\n\na,03/04/2027\n":       `line 4: due "03/04/2027": the date is ambiguous`,
		"id,due\na,2027-03-04 09:00\n":          "line 2: due \"2027-03-04 09:00\": the time has no offset",
		"payload,delay\n\"a\nb\",1s\nc,30\n":    `line 4: delay "30": a duration needs a unit`,
		"id,colour\n":                           `line 1: unknown field "colour"`,
		"id,max_attempts\na,3\nTotal,3\n":       "line 3: this looks like a row of totals",
		"id,priority\na,high\n":                 `line 2: priority "high": write a whole number from -100 to 100`,
		"id,priority\na,101\n":                  `line 2: priority "101": write a whole number from -100 to 100`,
		`{"priority":"1.000"}`:                  `line 1: priority "1.000": write a whole number`,
		`{"priority":15e-1}`:                    `line 1: priority "15e-1": write a whole number`,
		`{"priority":1.5}`:                      `line 1: priority "1.5": write a whole number`,
		`{"group":["a"]}`:                       "line 1: the group must be a string",
		`{"group":"a\tb"}`:                      "line 1: the group must be UTF-8 without control",
		"id,ID\n":                               "line 1: the field id is there twice",
		"a,b\n":                                 `; the file's columns are ["a" "b"]`,
		"id,kind\na\n":                          "line 2: the row has 1 of",
		"id,payload\na,b,c\n":                   `line 2: column 3 has "c"`,
		"id,payload\na,\"b\nc,d\n":              "line 2: a quote is out of place",
		"id,kind\nid,kind\n":                    "line 2: the header is repeated",
		"id,payload\na,Zo\xeb\n":                "line 2: the text is not UTF-8",
		"i\x00d\x00\n\x00":                      "line 1: the text is not UTF-8",
		"id\na\nb\na\n":                         `line 4: the ID "a" is also on line 2`,
		"{}\n{\"payload\":\"\xff\"}":            "line 2: the text is not UTF-8",
		`{"payload":"a\ud800"}`:                 "line 1: the JSON has half of a surrogate pair",
		"{}\n\n{\"id\":}\n{}":                   "line 3: the JSON is not valid",
		"[{},\n{\n\"delay\":5}]":                `line 2: delay "5"`,
		"[{},\n{}":                              "line 2: the JSON is not closed",
		"[{}]\n[{}]":                            "line 2: there is more after the array",
		`{"id":"a\nb"}`:                         "line 1: the ID must be UTF-8 without control",
		`{"delay":"1h","due":1898845200}`:       "line 1: give due or delay",
		`{"delay":"2h","not_after":"1h"}`:       "after its last time to start",
		`{"type":"delayq-export","version":1}`:  "line 1: this is an export",
		"id,delay\na,1\nb,1s\nc,2\nb,1s\nd,3\n": "2m\nline 5: the ID \"b\" is also on line 3; give each task its own\nline 6",
	} {
		_, err := taskfile.Open(t.Context(), strings.NewReader(text), taskfile.Options{})
		if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q fails with %v, want %q", text, err, want)
		}
	}
}

// endless repeats a text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestEndlessBadInputIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ start, rest, want string }{
		{"{}\n{\"payload\":\"", "x", "line 2: over the limit"},
		{"payload\n", "x", "line 2: over the limit"},
		{"payload\n\"", "x\n", "line 2: over the limit"},
		{"delay\n", "5\n", "line 21: delay"},
	} {
		_, err := taskfile.Open(t.Context(), io.MultiReader(pipe(c.start), endless(c.rest)), taskfile.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q and then %q fails with %v, want %q", c.start, c.rest, err, c.want)
		}
	}
}

func TestARepeatIsFoundAmongMoreIDsThanAreHeld(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	text.WriteString("id\n")
	for i := range 12_001 {
		fmt.Fprintf(&text, "%0250d\n", i%12_000)
	}
	_, err := taskfile.Open(t.Context(), pipe(text.String()), taskfile.Options{})
	bad, ok := errors.AsType[*taskfile.InvalidError](err)
	if !ok || len(bad.Lines) != 1 || bad.Lines[0].Line != 12_002 || !strings.Contains(err.Error(), "also on line 2;") {
		t.Errorf("got %v", err)
	}
}

func TestMaxDelayComesFromTheFileOrTheDefaults(t *testing.T) {
	t.Parallel()
	const want = `{"id":"a","max_delay":"5m0s"}
{"id":"b","max_delay":"1h0m0s"}
`
	options := taskfile.Options{Defaults: delayqueue.Request{IfExists: delayqueue.Replace, MaxDelay: time.Hour}}
	for _, text := range []string{want, "id,Max Delay\na,5m\nb,\n", `[{"id":"a","maxDelay":"300s"},{"id":"b"}]`} {
		if got := read(t, text, options); got != want {
			t.Errorf("%q reads as\n%s", text, got)
		}
	}
	for value, want := range map[string]string{"5m": "add --replace", "0": "more than zero", "-1s": "negative"} {
		_, err := taskfile.Open(t.Context(), pipe("id,max_delay\na,"+value), taskfile.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}
