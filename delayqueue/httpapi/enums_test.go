package httpapi_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type describedSchema struct {
	Enum       []string
	AnyOf      []describedSchema
	Items      *describedSchema
	Properties map[string]describedSchema
}

type document struct {
	Components struct{ Schemas map[string]describedSchema }
	Paths      map[string]map[string]struct {
		Parameters []struct {
			Name    string
			Explode bool
			Schema  describedSchema
		}
	}
}

// constantsByType returns the values of the string constants in the source of the library.
func constantsByType(t *testing.T) map[string][]string {
	values := make(map[string][]string)
	paths, _ := filepath.Glob("../*.go")
	for _, path := range append(paths, "../cron/dialect.go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(source)) {
			// The words are NAME TYPE = "VALUE".
			if words := strings.Fields(line); len(words) >= 4 && words[2] == "=" && words[3][0] == '"' {
				values[words[1]] = append(values[words[1]], strings.Trim(words[3], `"`))
			}
		}
	}
	return values
}

func TestEnumsHaveEveryConstantOfTheirTypes(t *testing.T) {
	onFakeTime(t, func(c client) {
		schemas := decode[document](c.call(200, "GET /openapi.json", "")).Components.Schemas
		constants := constantsByType(c.t)
		for place, typeName := range map[string]string{
			"Task.state": "State", "Task.reason": "Reason", "Attempt.outcome": "Outcome", "Event.type": "EventType",
			"ConsumerInfo.status": "ConsumerStatus", "NewSchedule.dialect": "Dialect", "Schedule.overdue_reason": "OverdueReason",
			"Skip.reason": "SkipReason", "AppliedSchedule.action": "ApplyAction", "NewTask.if_exists": "IfExists", "BulkRequest.action": "Action",
		} {
			name, property, _ := strings.Cut(place, ".")
			got, want := slices.Sorted(slices.Values(schemas[name].Properties[property].Enum)), constants[typeName]
			if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
				c.t.Errorf("%s has %v, want %v", place, got, want)
			}
		}
	})
}

func TestParametersAreTyped(t *testing.T) {
	onFakeTime(t, func(c client) {
		paths, typed := decode[document](c.call(200, "GET /openapi.json", "")).Paths, 0
		for _, route := range []string{"events", "tasks", "count"} {
			for _, p := range paths["/v1/queues/{queue}/"+route]["get"].Parameters {
				if p.Name == "state" && slices.Contains(p.Schema.AnyOf[0].Enum, "dead") || p.Name == "type" && p.Explode && slices.Contains(p.Schema.Items.Enum, "due") {
					typed++
				}
			}
		}
		if typed != 3 {
			c.t.Errorf("%d parameters are typed, want 3", typed)
		}
	})
}

func TestAListTakesCommasAndRepeats(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a;b,c","delay":"1h"}`)
		c.call(200, "PATCH /tasks/a;b,c", `{"delay":"2h"}`)
		c.call(204, "DELETE /tasks/a;b,c", "")
		for _, types := range []string{"type=enqueued,cancelled", "type=enqueued&type=cancelled", "type=done,enqueued&id=a;b,c&type=cancelled"} {
			c.call(200, "GET /events?from=1&no_follow=true&"+types, "").has(`"type":"enqueued"`, `"type":"cancelled"`).lacks("rescheduled")
		}
		c.call(422, "GET /events?type=done&type=finished", "").has("choose from")
	})
}

func TestAnEmptyChoiceIsStillTheDefault(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "PUT /schedules/a", `{"expr":"@every 5m","dialect":"","missed":"","overlap":""}`).has(`"missed":"once"`, `"overlap":"skip"`)
		c.call(200, "GET /tasks?state=", "")
	})
}
