package httpapi_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// fixedBackup writes some bytes, and then returns an error or nil.
type fixedBackup struct {
	size int
	err  error
}

func (b fixedBackup) Backup(_ context.Context, w io.Writer) error {
	if b.size == 0 {
		return b.err
	}
	_, err := w.Write(make([]byte, b.size))
	return errors.Join(err, b.err)
}

func withBackup(t *testing.T, backup func(context.Context, io.Writer) error) client {
	t.Helper()
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() })
	handler, err := httpapi.New(store, httpapi.Options{Backup: backup})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handler.Close() })
	return client{t: t, store: store, handler: handler}
}

func TestBackup(t *testing.T) {
	t.Parallel()
	withBackup(t, nil).call(http.StatusNotFound, "GET /v1/backup", "").has(`"no_backup"`, "delayq backup")
	withBackup(t, fixedBackup{err: backend.ErrUnavailable}.Backup).call(http.StatusServiceUnavailable, "GET /v1/backup", "")

	c := withBackup(t, fixedBackup{size: 200_000}.Backup)
	if got := c.call(http.StatusOK, "GET /v1/backup", ""); got.Body.Len() != 200_000 || got.Header().Get("Content-Type") != "application/octet-stream" {
		t.Errorf("got %d bytes with %v", got.Body.Len(), got.Header())
	}
	_ = c.handler.Close()
	c.call(http.StatusServiceUnavailable, "GET /v1/backup", "")
}

func TestABackupThatFailsHalfwayBreaksTheTransfer(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(withBackup(t, fixedBackup{size: 200_000, err: backend.ErrUnavailable}.Backup).handler)
	defer server.Close()
	response, err := server.Client().Get(server.URL + "/v1/backup")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want io.ErrUnexpectedEOF", err)
	}
}
