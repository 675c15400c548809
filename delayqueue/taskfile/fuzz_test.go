package taskfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/taskfile"
)

func FuzzFileReadsTheSameAsJSONLines(f *testing.F) {
	f.Add(`{"id":"a","payload":{"n":1},"headers":{"k":"v"},"delay":"1h"}` + "\n" + `{"payload_base64":"/w=="}`)
	f.Add(`[{"id":7,"due":1898845200,"timeout":"5s"}]`)
	f.Add("id,payload,max_attempts\r\na,\"x\"\"\ny\",3\r\n")
	f.Add("\uFEFFkind\tdue\nclose\t2030-03-04 09:00Z\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := taskfile.Open(t.Context(), strings.NewReader(text), taskfile.Options{})
		if errors.Is(err, delayqueue.ErrInvalid) {
			return
		}
		if err != nil {
			t.Fatalf("got %v, want invalid input", err)
		}
		defer file.Close()
		lines := read(t, text, taskfile.Options{})
		if count := strings.Count(lines, "\n"); count != file.Len() {
			t.Errorf("read %d tasks, and checked %d", count, file.Len())
		}
		if again := read(t, lines, taskfile.Options{}); again != lines {
			t.Errorf("%s reads back as %s", lines, again)
		}
	})
}
