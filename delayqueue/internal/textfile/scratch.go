package textfile

import (
	"errors"
	"fmt"
	"os"
)

// Scratch is a temporary file that only its owner can read.
type Scratch struct {
	*os.File
	named bool
}

// NewScratch makes one. Where the system allows, it has no name from the start,
// so that a killed process leaves no payloads behind.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "delayq-*")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file (TMPDIR says where): %w", err)
	}
	return &Scratch{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Close removes the file.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
