package main

import (
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func measured(workload, system string, figures ...figure) result {
	return result{Workload: workload, System: system, Figures: figures}
}

func TestTable(t *testing.T) {
	rate := func(value float64) figure { return figure{Name: "rate", Value: value} }
	got := table([]result{
		{Workload: "one", System: "ours", Figures: []figure{rate(900)}, Early: 1},
		measured("many", "ours", rate(800).against(rowKey{Workload: "one"})),
		measured("one", floorName, rate(400)),
		measured("own", "ours", rate(50).against(rowKey{Workload: "one", System: "ours"})),
		{Workload: "one", System: "ours", Figures: []figure{rate(100)}, Early: 1, Repeated: 3},
		measured("one", "ours", rate(200)),
		measured("kill", "never", over("wait", 2*time.Minute)),
		measured("kill", "seldom", over("wait", 2*time.Minute)),
		measured("kill", "seldom", millis("wait", time.Minute)),
	})
	want := `
| one | rate | ours | 3 | 200 | 100–900 | 0.50x | 2 | 3 |
| one | rate | floor | 1 | 400 | 400–400 | 1.00x | 0 | 0 |
| many | rate | ours | 1 | 800 | 800–800 | 2.00x | 0 | 0 |
| own | rate | ours | 1 | 50.00 | 50.00–50.00 | 0.25x | 0 | 0 |
| kill | wait (ms) | never | 1 | over 120 s | over 120 s | – | 0 | 0 |
| kill | wait (ms) | seldom | 2 | over 90 s | 60000–over 120 s | – | 0 | 0 |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s\nwant it to end with:%s", got, want)
	}
}

func TestChartRanksSystemsAndNamesTheEarly(t *testing.T) {
	svg, err := chart([]result{
		measured("steady", "<hasty>", millis(medianLateness, -400*time.Millisecond)),
		measured("steady", "slow", millis(medianLateness, 2*time.Second)),
		measured("steady", productName, millis(medianLateness, 3*time.Millisecond)),
	})
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil {
		t.Fatal(err)
	}
	if want := []string{productName, "3.0", "slow", "2,000", "<hasty>", "early, by 400"}; !slices.Equal(parsed.Text[2:8], want) {
		t.Errorf("labels = %q, want %q after the title", parsed.Text, want)
	}
}

func TestLoadMergesOnlyLikeResults(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"one":   `{"Members":1,"Figures":[{"Value":1}]}`,
		"three": `{"Members":3,"Figures":[{"Value":1}]}`,
		"empty": "",
		"table": "| Workload |",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := loadResults([]string{"one", "one"}); err != nil || len(got) != 2 {
		t.Errorf("got %v, %v, want two results", got, err)
	}
	for name, want := range map[string]string{"three": "load them apart", "empty": "not a result", "table": "not a result"} {
		if _, err := loadResults([]string{"one", name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
}
