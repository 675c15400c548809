package redis

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/delayq/delayq/backend"
)

// headBytes is the size of an entry's two revisions and its lease. See base.lua.
const headBytes = 24

var errDamaged = errors.New("the data in Redis is not as delayq wrote it")

// stamp is a revision or a lease as the scripts hold it.
func stamp[T ~int64](n T) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// number reads a number that a script has written.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// unpack reads the entries that a script has packed. They share no memory with it, so
// keeping one does not keep all.
func unpack(packed string) (entries []backend.Entry, err error) {
	for len(packed) > 0 {
		if len(packed) < headBytes {
			return nil, errDamaged
		}
		head := []byte(packed[:headBytes])
		key, rest, keyOK := cutField(packed[headBytes:])
		value, rest, valueOK := cutField(rest)
		if !keyOK || !valueOK {
			return nil, errDamaged
		}
		entries = append(entries, backend.Entry{
			Key:      string(key),
			Value:    value,
			Created:  int64(binary.BigEndian.Uint64(head)),
			Modified: int64(binary.BigEndian.Uint64(head[8:])),
			Lease:    backend.Lease(binary.BigEndian.Uint64(head[16:])),
		})
		packed = rest
	}
	return entries, nil
}

// cutField takes a length and that many bytes off the front. An empty field is nil.
func cutField(packed string) (field []byte, rest string, ok bool) {
	if len(packed) < 4 {
		return nil, "", false
	}
	end := 4 + int64(binary.BigEndian.Uint32([]byte(packed[:4])))
	if end > int64(len(packed)) {
		return nil, "", false
	}
	return append(field, packed[4:end]...), packed[end:], true
}
