package taskfile

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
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
	blocks []io.Reader // parts of the temporary file
	tail   []byte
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
	b.blocks, b.tail = append(b.blocks, io.NewSectionReader(s.spill, s.spilled, int64(size))), b.tail[:0]
	s.spilled += int64(size)
	return err
}

// repeats reports each later use of an ID, for as long as report returns true. Call it once.
func (s *idSet) repeats(report func(*LineError) bool) error {
	for _, b := range s.buckets {
		firstUse := make(map[string]int)
		// A bucket is not read whole, since it holds all of the file's IDs if they are the same.
		uses := bufio.NewScanner(io.MultiReader(append(b.blocks, bytes.NewReader(b.tail))...))
		uses.Buffer(make([]byte, 512), blockBytes)
		for uses.Scan() {
			number, id, _ := strings.Cut(uses.Text(), " ")
			line, _ := strconv.Atoi(number) // add wrote it
			if first, repeated := firstUse[id]; !repeated {
				firstUse[id] = line
			} else if !report(&LineError{line, fmt.Errorf("the ID %q is also on line %d; give each task its own", id, first)}) {
				return nil
			}
		}
		if err := uses.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary file.
func (s *idSet) Close() error {
	if s.spill == nil {
		return nil
	}
	return s.spill.Close()
}
