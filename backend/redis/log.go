package redis

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
)

const (
	// blockFor is how long one read waits for the log to grow.
	blockFor = time.Second
	// blockTimeout gives up on a connection that has gone silent.
	blockTimeout = blockFor + 2*time.Second
	// revisionsPerWait is small, since a revision can be over a megabyte and a read
	// that waits cannot be limited in bytes.
	revisionsPerWait = 4
)

// revision is an entry of the log.
type revision struct {
	number int64
	// previous is the revision that it follows, or zero where history broke.
	previous int64
	entries  []backend.Entry
	bytes    int
}

func parseRevision(id, previous, packed string) (revision, error) {
	entries, err := unpack(packed)
	return revision{number(strings.TrimSuffix(id, "-0")), number(previous), entries, len(packed)}, err
}

// readLog returns a position, which is the present if it is given as -1, and the first
// revisions after it, up to about 1 MiB. It fails if the log does not go on from there.
func (s *Store) readLog(ctx context.Context, position int64) (int64, []revision, error) {
	reply, err := s.call(ctx, logScript, arguments{position})
	if err != nil {
		return 0, nil, err
	}
	var revisions []revision
	for fields := range slices.Chunk(reply[1:], 3) {
		r, err := parseRevision(fields[0], fields[1], fields[2])
		if err != nil {
			return 0, nil, err
		}
		revisions = append(revisions, r)
	}
	return number(reply[0]), revisions, nil
}

// awaitLog is readLog with a wait for the log to grow. It reports false if it cannot be
// sure that the revisions go on from the position, as a blocked read skips what is gone.
//
// A caller that may be behind gets no wait, and so can get many more revisions.
func (s *Store) awaitLog(position int64, behind bool) (revisions []revision, ok bool) {
	ctx, cancel := s.within(context.Background(), blockTimeout)
	defer cancel()
	if behind {
		_, revisions, err := s.readLog(ctx, position)
		return revisions, err == nil
	}
	read := &goredis.XReadArgs{
		Streams: []string{keyName(s.namespace, "log"), strconv.FormatInt(position, 10) + "-0"},
		Count:   revisionsPerWait, Block: blockFor,
	}
	streams, err := await(ctx, func() ([]goredis.XStream, error) { return s.client.XRead(ctx, read).Result() })
	if errors.Is(err, goredis.Nil) { // a server that has lost writes would be silent too
		_, revisions, err = s.readLog(ctx, position)
		return revisions, err == nil
	}
	if err != nil || len(streams) == 0 {
		return nil, false
	}
	for _, message := range streams[0].Messages {
		previous, _ := message.Values["previous"].(string)
		packed, _ := message.Values["entries"].(string)
		r, err := parseRevision(message.ID, previous, packed)
		if err != nil || r.previous != position {
			return nil, false
		}
		revisions, position = append(revisions, r), r.number
	}
	return revisions, true
}
