//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/delayq/delayq/test/fault/internal/history"
)

const journalSuffix = ".jsonl"

// journal is one process's part of the history, an entry a line.
type journal struct{ *os.File }

func createJournal(dir, name string) (journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, name+journalSuffix), os.O_CREATE|os.O_EXCL|os.O_WRONLY|os.O_APPEND, 0o600)
	return journal{file}, err
}

// add makes one write, so the entry outlives the process and never mixes with
// another. It panics on failure: a history with a hole would blame the queue.
func (j journal) add(entry history.Entry) {
	if err := json.NewEncoder(j).Encode(entry); err != nil {
		panic(err)
	}
}

// readHistory returns the entries of every journal in dir, each journal's in order.
func readHistory(dir string) ([]history.Entry, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var entries []history.Entry
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), journalSuffix) {
			continue
		}
		if entries, err = appendJournal(entries, filepath.Join(dir, file.Name())); err != nil {
			return nil, fmt.Errorf("read %s: %w", file.Name(), err)
		}
	}
	return entries, nil
}

func appendJournal(entries []history.Entry, path string) ([]history.Entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); ; {
		var entry history.Entry
		switch err := decoder.Decode(&entry); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // a kill can cut the last write short
			return entries, nil
		case err != nil:
			return nil, err
		}
		entries = append(entries, entry)
	}
}
