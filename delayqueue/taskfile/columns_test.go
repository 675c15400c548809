package taskfile_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/delayqueue/when"
)

type columns = map[string]string

func TestOwnColumns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text      string
		columns   columns
		toPayload bool
		want      string
	}{
		"cells stay as they are": {
			"No;Send At;Note;Sum\n007;3.4.30 9:00; <Zoë> ;\n", columns{"due": "send_at"}, true,
			`{"payload":"{\"No\":\"007\",\"Note\":\" <Zoë> \",\"Sum\":\"\"}","due":"2030-04-03T09:00:00Z"}`,
		},
		"under a title":             {"Mail, March, due, id\n\nTo,Body\nann, hi\n", columns{"payload": "Body"}, false, `{"payload":" hi"}`},
		"one column for two fields": {"No\n007\n", columns{"id": "No", "group": "No"}, false, `{"id":"007","group":"007"}`},
		"a field keeps its column":  {"Kind,To\nmail,ann\n", nil, true, `{"kind":"mail","payload":"{\"To\":\"ann\"}"}`},
		"names that are data": {
			"ID,Order,Priority,State\n1,2,high,CA\n", columns{"id": "Order", "priority": ""}, true,
			`{"id":"2","payload":"{\"ID\":\"1\",\"Priority\":\"high\",\"State\":\"CA\"}"}`,
		},
		"a field's name for another": {"Group\nmail\n", columns{"kind": "Group"}, false, `{"kind":"mail"}`},
		"a cell with a field's name": {"Bills\nTo,Status\nann,Due\n", nil, true, `{"payload":"{\"Status\":\"Due\",\"To\":\"ann\"}"}`},
	} {
		options := taskfile.Options{Columns: c.columns, PayloadFromColumns: c.toPayload, DateOrder: when.DayFirst, Zone: time.UTC}
		got := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(read(t, c.text, options))
		if got != c.want+"\n" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestColumnsThatCannotBeMapped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text    string
		columns columns
		want    string
	}{
		{"To,When\n", columns{"due": "Wen"}, `line 1: no column is named "Wen"; the file's columns are ["To" "When"]`},
		{"To,When\n", columns{"state": "To"}, `unknown field "state"`},
		{"When,when\n", columns{"due": "When"}, "the field due is there twice"},
		{"To,To\n", nil, "two columns have the same name"},
		{"To,Payload\n", nil, "one column is the payload"},
		{"To,Sum\nann,1\nTo,Sum\n", nil, "line 3: the header is repeated"},
		{"To,Sum\nann,1\nTotal,1\n", nil, "line 3: this looks like a row of totals"},
		{`{"id":"a"}`, nil, "this is JSON"},
		{"PK\x03\x04\x00\n\xff,\"\xfe\"x\n", nil, "not UTF-8"},
	} {
		_, err := taskfile.Open(t.Context(), pipe(c.text), taskfile.Options{Columns: c.columns, PayloadFromColumns: true})
		if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q fails with %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAnUnknownHeaderIsReturnedWithItsFirstRow(t *testing.T) {
	t.Parallel()
	_, err := taskfile.Open(t.Context(), pipe("Bills\nTo;Status\nLee, A, Jr;Started\n"), taskfile.Options{})
	got, ok := errors.AsType[*taskfile.ColumnsError](err)
	if !ok || !reflect.DeepEqual([][]string{got.Columns, got.FirstRow}, [][]string{{"To", "Status"}, {"Lee, A, Jr", "Started"}}) {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	const mixed = "id,due,delay\na,,\nb,2001-01-01T00:00Z,\nc,,0s\nd,2090-01-01T00:00Z,\n"
	on := func(lines ...int) taskfile.TaskLines { return taskfile.TaskLines{Count: len(lines), Lines: lines} }
	for name, c := range map[string]struct {
		text    string
		options taskfile.Options
		want    taskfile.Warnings
	}{
		"blank and past":  {text: mixed, want: taskfile.Warnings{BlankDue: on(2), PastDue: on(3)}},
		"a default":       {mixed, taskfile.Options{Defaults: delayqueue.Request{Delay: time.Hour}}, taskfile.Warnings{PastDue: on(3)}},
		"no due column":   {text: "id\na\n"},
		"null in JSON":    {text: "{}\n{\"due\":null}", want: taskfile.Warnings{BlankDue: on(2)}},
		"many":            {text: "kind,due\n" + strings.Repeat("a, \n", 7), want: taskfile.Warnings{BlankDue: taskfile.TaskLines{Count: 7, Lines: []int{2, 3, 4, 5, 6}}}},
		"due is unmapped": {"No,When\n1,2090-01-01\n", taskfile.Options{Columns: columns{"id": "No"}}, taskfile.Warnings{BlankDue: on(2), LeftOut: []string{"When"}}},
	} {
		file := open(t, c.text, c.options)
		for _, err := range file.Entries() { // a second reading must not count again
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := file.Warnings(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEmptyFilesHaveNoTasks(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\uFEFF", "\xff\xfe", "\r\n \n\t\n", "id,due", "id,due\r\n,\r\n", ",,\n", "\"\"\n", "[]\n"} {
		if got := open(t, text, taskfile.Options{}).Len(); got != 0 {
			t.Errorf("%q has %d tasks", text, got)
		}
	}
	for _, text := range []string{"", "\n", "To,When\n"} {
		if got := open(t, text, taskfile.Options{Columns: columns{"due": "When"}}).Len(); got != 0 {
			t.Errorf("%q has %d tasks with a mapped column", text, got)
		}
	}
}
