package files_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/delayq/delayq/cmd/delayq/internal/files"
)

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "tasks")
	replace := func(text string, failure error) error {
		return files.Replace(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
	}
	if err := errors.Join(replace("old", nil), replace("good", nil)); err != nil {
		t.Fatal(err)
	}
	if err := replace("half", io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("got %v, want the write's error", err)
	}
	text, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(dir); string(text) != "good" || len(left) != 1 {
		t.Errorf("the file has %q, and the folder %v", text, left)
	}
}
