package httpapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

const applyShop = "PUT /schedule-sets/shop"

// hourly returns the field "schedules" of a set.
func hourly(names ...string) string {
	entries := make([]string, len(names))
	for i, name := range names {
		entries[i] = `{"name":"` + name + `","expr":"@hourly"}`
	}
	return `"schedules":[` + strings.Join(entries, ",") + `]`
}

// applies checks the name and the action of each schedule in the answer.
func (c client) applies(body, want string) {
	c.t.Helper()
	var got []string
	for _, s := range decode[delayqueue.ApplyResult](c.call(200, applyShop, body)).Schedules {
		got = append(got, s.Name+" "+string(s.Action))
	}
	if strings.Join(got, ", ") != want {
		c.t.Errorf("%s: got %q, want %s", body, got, want)
	}
}

func (c client) hasSchedules(want ...string) {
	c.t.Helper()
	var got []string
	for _, s := range decode[struct{ Schedules []struct{ Name string } }](c.call(200, "GET /schedules", "")).Schedules {
		got = append(got, s.Name)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the schedules are %q, want %q", got, want)
	}
}

func TestASetIsMadeToMatchAList(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "PUT /schedules/loose", `{"expr":"@hourly"}`)
		c.applies(`{"version":1,`+hourly("a", "b")+`}`, "a added, b added")
		c.call(200, "GET /schedules/a", "").has(`"set":"shop"`)
		newReplica(c.t, failingStore{c.store, backend.ErrDenied}).applies(`{"version":1,`+hourly("a", "b")+`}`, "a unchanged, b unchanged")

		c.call(204, "POST /schedules/a/pause", "")
		c.call(200, applyShop, `{"version":2,"schedules":[{"name":"a","expr":"@hourly","jitter":"5m"}]}`).
			has(`{"set":"shop","version":2,"outdated":false`, `"action":"changed","fields":["jitter"]`, `"paused":true`, `{"name":"b","action":"kept"`)

		c.applies(`{"version":3,"prune":true,"dry_run":true,`+hourly("c")+`}`, "c added, a pruned, b pruned")
		c.call(200, applyShop, `{"version":1,"prune":true,`+hourly("c")+`}`).has(`"version":2,"outdated":true,"schedules":[]`)
		c.hasSchedules("a", "b", "loose")
		c.applies(`{"version":3,"prune":true,`+hourly("c")+`}`, "c added, a pruned, b pruned")
		c.hasSchedules("c", "loose")
	})
}

func TestASlipDoesNotPruneASet(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.applies(`{`+hourly("a")+`}`, "a added")
		for body, want := range map[string]string{
			`{"prune":true,"schedules":[]}`:                            `send \"allow_empty\": true`,
			`{"prune":true,"allow_empty":true}`:                        "schedules",
			`{"prune":true,"allow_empty":true,"schedules":null}`:       "schedules",
			`{"prune":true,"allow_empty":true,"schedules":[null]}`:     "schedules[0]",
			`{"prune":true,"dry_run":null,` + hourly("b") + `}`:        "dry_run is null",
			`{"prune":true,"dryrun":true,` + hourly("b") + `}`:         "dryrun",
			`{"prune":true,"version":-1,` + hourly("b") + `}`:          "version",
			`{"prune":true,"schedules":[{"expr":"@hourly"}]}`:          "name",
			`{"prune":true,"schedules":[{"name":"b","exp":"@daily"}]}`: "body.schedules[0].exp",
			`null`: "object",
		} {
			c.call(422, applyShop, body).has(want).lacks("AllowEmpty")
		}
		c.call(400, applyShop, "")
		c.call(422, "PUT /schedule-sets/a%20b", `{`+hourly("b")+`}`).has("set name")
		c.applies(`{"prune":true,"dry_run":true,"schedules":[]}`, "a pruned")
		c.hasSchedules("a")
		c.applies(`{"prune":true,"allow_empty":true,"schedules":[]}`, "a pruned")
		c.hasSchedules()
	})
}

func TestEachProblemOfASetHasItsIndex(t *testing.T) {
	onFakeTime(t, func(c client) {
		refuses := func(body string, want ...string) {
			t.Helper()
			got := decode[struct {
				Problems []struct {
					Index        int
					Name, Detail string
				}
			}](c.call(422, applyShop, body).has(`"code":"invalid"`)).Problems
			if len(got) != len(want) {
				c.t.Fatalf("got %+v, want %q", got, want)
			}
			for i, p := range got {
				if text := fmt.Sprint(p.Index, " ", p.Name, ": ", p.Detail); !strings.HasPrefix(text, want[i]) {
					c.t.Errorf("got %q, want it to start with %q", text, want[i])
				}
			}
		}
		refuses(`{"schedules":[
			{"name":"a","expr":"@hourly"},
			{"name":"b","expr":"@hourly","priority":101},
			{"name":"c","expr":"@hourly","start":"soon"},
			{"name":"a","expr":"@hourly"},
			{"name":"e","expr":"never","end":"2001-01-01 00:00"}]}`,
			"1 b: the priority", "2 c: start: ", "3 a: an earlier schedule", "4 e: ")

		c.call(200, "PUT /schedule-sets/billing", `{`+hourly("theirs")+`}`)
		refuses(`{`+hourly("a", "theirs")+`}`, `1 theirs: the set "billing" owns`)
		if a := c.call(422, applyShop, `{`+hourly(strings.Repeat("x", 1<<20))+`}`); a.Body.Len() > 1000 {
			c.t.Errorf("the error for a long name takes %d bytes", a.Body.Len())
		}
		c.hasSchedules("theirs")
	})
}

func TestTheTextOfASetIsCheckedAndKept(t *testing.T) {
	onFakeTime(t, func(c client) {
		with := func(field string) string { return `{"schedules":[{"name":"a","expr":"@hourly",` + field + `}]}` }
		c.call(400, applyShop, with("\"kind\":\"\xff\"")).has("not UTF-8")
		c.call(400, applyShop, with(`"payload":"\ud800"`)).has("surrogate")
		for name, payload := range wiretest.Payloads() {
			c.call(200, applyShop, "\uFEFF"+with(`"payload": `+payload+" "))
			if got := decode[struct{ Payload string }](c.call(200, "GET /schedules/a", "")).Payload; got != payload {
				c.t.Errorf("%s: got %.100q, want %.100q", name, got, payload)
			}
		}
	})
}

func TestTheSizeOfASetIsLimited(t *testing.T) {
	onFakeTime(t, func(c client) {
		setOf := func(n int, fields string) string {
			entries := make([]string, n)
			for i := range entries {
				entries[i] = fmt.Sprintf(`{"name":"tenant-%d","expr":"@hourly",%s}`, i, fields)
			}
			return `{"dry_run":true,"schedules":[` + strings.Join(entries, ",") + `]}`
		}
		large := setOf(10_000, `"payload":"`+strings.Repeat("x", 400)+`"`) // over the limit of most routes
		if got := len(decode[delayqueue.ApplyResult](c.call(200, applyShop, large)).Schedules); got != 10_000 {
			c.t.Errorf("the answer has %d schedules", got)
		}
		c.call(413, applyShop, strings.Repeat(" ", 16<<20+1)).has("16 MiB")
		c.call(422, applyShop, `{"schedules":[{}`+strings.Repeat(",{}", 20_000)+`]}`).has("<= 20000")
		c.call(422, applyShop, setOf(100, `"headers":{`+wiretest.Members(5800, `""`)+`}`)).has("32 MiB")
	})
}
