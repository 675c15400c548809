package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// A result is all that a report needs of one trial. A saved file has one a line.
type result struct {
	Workload, System string
	Note, Settings   string
	Scale            scale
	Members          int
	Figures          []figure

	Ran, Waiting, Early, Repeated int
}

func (t *trial) result(figures []figure) result {
	c := t.tally.counts()
	return result{
		Workload: t.workload.name, System: t.system.name, Note: t.workload.note, Settings: t.system.settings,
		Scale: t.scale, Members: t.members, Figures: figures,
		Ran: c.ran, Waiting: c.waiting, Early: c.early, Repeated: c.repeated,
	}
}

// loadResults merges saved files, which must have been measured alike.
func loadResults(paths []string) ([]result, error) {
	var merged []result
	for _, path := range paths {
		results, err := readResults(path)
		if err != nil {
			return nil, err
		}
		merged = append(merged, results...)
		for _, r := range results {
			if r.Scale != merged[0].Scale || r.Members != merged[0].Members {
				return nil, fmt.Errorf("%s was measured with another -scale or -members than %s: load them apart", path, paths[0])
			}
		}
	}
	return merged, nil
}

func readResults(path string) ([]result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var results []result
	for decoder := json.NewDecoder(file); ; {
		var r result
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) && len(results) > 0 {
			return results, nil
		}
		if err != nil || len(r.Figures) == 0 {
			return nil, fmt.Errorf("line %d of %s is not a result: give a file that -save wrote", len(results)+1, path)
		}
		results = append(results, r)
	}
}
