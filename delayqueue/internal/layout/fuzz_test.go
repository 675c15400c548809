package layout_test

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func FuzzKeysKeepTimeAndID(f *testing.F) {
	f.Add(int64(42), "a/b", int64(1800000000000000000), "订单")
	f.Fuzz(func(t *testing.T, at int64, id string, otherAt int64, otherID string) {
		if at <= 0 || otherAt <= 0 {
			t.Skip("stored times are positive")
		}
		key, other := keys.Due.At(layout.NewIndexEntry(layout.Time(at), id)), keys.Due.At(layout.NewIndexEntry(layout.Time(otherAt), otherID))
		indexEntry, ok := keys.Due.IndexEntry(key)
		if !ok || indexEntry.Time() != layout.Time(at) || indexEntry.ID() != id || !keys.Due.Range().Contains(key) {
			t.Errorf("%q reads back as %d and %q", key, indexEntry.Time(), indexEntry.ID())
		}
		if cmp.Compare(key, other) != cmp.Or(cmp.Compare(at, otherAt), cmp.Compare(id, otherID)) {
			t.Errorf("%q and %q are out of order", key, other)
		}
	})
}

func FuzzIndexEntryHasOneSpelling(f *testing.F) {
	f.Add("0000000000000000042/x")
	f.Add("+000000000000000042/x")
	f.Fuzz(func(t *testing.T, text string) {
		indexEntry := layout.IndexEntry(text)
		if at, id := indexEntry.Time(), indexEntry.ID(); at == 0 && id != "" || at != 0 && layout.NewIndexEntry(at, id) != indexEntry {
			t.Errorf("%q reads as %d and %q", text, at, id)
		}
	})
}

func FuzzRecordSurvivesRewriting(f *testing.F) {
	f.Add([]byte(`{"event":"retrying","due":1,"max":2,"timeout":3,"headers":{"a":"\n"},"history":[{"n":1}]}` + "\n\x00\n"))
	f.Add([]byte(`{"event":"done"}` + "\n"))
	f.Add([]byte(`{ "new": [1e999], "EVENT": "done", "history": [{"new": "\n"}, null] } ` + "\n"))
	f.Fuzz(func(t *testing.T, value []byte) {
		record, err := layout.DecodeRecord(value)
		if err != nil {
			return
		}
		again, err := layout.DecodeRecord(record.Encode())
		_, payload, _ := bytes.Cut(value, []byte("\n"))
		if err != nil || !bytes.Equal(again.Encode(), record.Encode()) || !bytes.Equal(again.Payload, payload) {
			t.Errorf("%+v reads back as %+v, %v", record, again, err)
		}
	})
}
