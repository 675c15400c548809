package taskfile

import (
	"fmt"
	"hash/crc32"
	"iter"
	"strconv"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const (
	bucketCount = 256
	blockBytes  = 8 << 10
)

// idSet finds repeated IDs without holding all of them. It deals them by hash into
// buckets, which overflow to a temporary file and are searched one at a time.
type idSet struct {
	buckets [bucketCount]bucket
	spill   *textfile.Scratch
	spilled int64
}

// bucket is lines of the form "NUMBER ID". A valid ID has no line break.
type bucket struct {
	blocks []block
	tail   []byte
}

// block is a part of the temporary file.
type block struct {
	offset int64
	size   int
}

func (s *idSet) add(id string, line int) (err error) {
	if id == "" {
		return nil
	}
	b := &s.buckets[crc32.ChecksumIEEE([]byte(id))%bucketCount]
	if b.tail = fmt.Appendf(b.tail, "%d %s\n", line, id); len(b.tail) < blockBytes {
		return nil
	}
	if s.spill == nil {
		if s.spill, err = textfile.NewScratch(); err != nil {
			return err
		}
	}
	size, err := s.spill.Write(b.tail)
	b.blocks, b.tail = append(b.blocks, block{s.spilled, size}), b.tail[:0]
	s.spilled += int64(size)
	return err
}

// repeats reports each later use of an ID, for as long as report returns true.
func (s *idSet) repeats(report func(*LineError) bool) error {
	for _, b := range s.buckets {
		firstUse := make(map[string]int)
		for use, err := range s.lines(b) {
			if err != nil {
				return err
			}
			number, id, _ := strings.Cut(strings.TrimSuffix(use, "\n"), " ")
			line, _ := strconv.Atoi(number) // add wrote it
			first, repeated := firstUse[id]
			if !repeated {
				firstUse[id] = line
			} else if !report(&LineError{line, fmt.Errorf("the ID %q is also on line %d; give each task its own", id, first)}) {
				return nil
			}
		}
	}
	return nil
}

// lines reads a bucket a block at a time, since it holds the whole file's IDs if they are
// all the same.
func (s *idSet) lines(b bucket) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for i := range len(b.blocks) + 1 {
			text := b.tail
			if i < len(b.blocks) {
				text = make([]byte, b.blocks[i].size)
				if _, err := s.spill.ReadAt(text, b.blocks[i].offset); err != nil {
					yield("", err)
					return
				}
			}
			for line := range strings.Lines(string(text)) {
				if !yield(line, nil) {
					return
				}
			}
		}
	}
}

// Close removes the temporary file.
func (s *idSet) Close() error {
	if s.spill == nil {
		return nil
	}
	return s.spill.Close()
}
