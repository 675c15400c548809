package output

import (
	"slices"
	"strings"
	"testing"
)

func TestAColumnThatAppearsLateGetsANewHeader(t *testing.T) {
	var out strings.Builder
	table := New(&out, false).Table(Row{"ID", "GROUP", "PRIORITY", "KIND"}, "GROUP", "PRIORITY")
	rows := append(slices.Repeat([]Row{{"a", Blank, Blank, Blank}}, 2*blockRows+1), Row{"b", "tenant", Blank, "mail"})
	for _, row := range rows {
		if err := table.Add(nil, row); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	want := "ID  KIND\n" + strings.Repeat("a   -\n", blockRows) + strings.Repeat("a  -\n", blockRows) +
		"ID  GROUP   KIND\n" +
		"a   -       -\n" +
		"b   tenant  mail\n"
	if out.String() != want {
		t.Errorf("the table is:\n%s", &out)
	}
}
