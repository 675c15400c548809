package delayqueue_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

// The line gets a true checksum, so that the fuzzer reaches what lies behind it.
func FuzzWhatIsImportedCanBeExportedAgain(f *testing.F) {
	f.Add(`{"type":"task","task":{"id":"a","state":"ready","due":"2000-01-01T00:00:00Z","payload":"x","attempt":1}}`)
	f.Add(`{"type":"task","task":{"id":"b","state":"dead","due":"2000-01-01T00:00:00Z","history":[{"outcome":"failed"}]}}`)
	f.Add(`{"type":"task","task":{"id":"c","state":"ready","due":"2000-01-01T00:00:00Z","group":"g/1","priority":3},"stamp":7,"held":true}`)
	f.Fuzz(func(t *testing.T, line string) {
		const first = `{"type":"delayq-export","version":1}`
		file := fmt.Sprintf("%s\n%s\n"+`{"type":"end","sha256":"%x"}`, first, line, sha256.Sum256([]byte(first+line)))
		onFakeTime(t, func(w *world) {
			before := w.revision()
			imported, err := w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{})
			if errors.Is(err, delayqueue.ErrInvalid) {
				equal(w, "the revision after a refusal", w.revision(), before)
				return
			}
			w.check(err)
			var export bytes.Buffer
			_, err = w.q.Export(w.ctx, &export, delayqueue.ExportOptions{})
			w.check(err)
			again, err := w.q.Import(w.ctx, bytes.NewReader(export.Bytes()), delayqueue.ImportOptions{})
			w.check(err)
			equal(w, "the tasks that are recognised", again.Existing, imported.Stored)
		})
	})
}
