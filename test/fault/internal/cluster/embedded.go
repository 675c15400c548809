//go:build unix

package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/delayq/delayq/backend/etcd/embedded"
)

// EmbeddedRole is the [Role] of a child that must call [ServeEmbedded].
const EmbeddedRole = "embedded server"

// Embedded is the server that delayq serve runs, alone in a child process. It compacts
// and defragments by itself.
type Embedded struct {
	address string
	process *Process
}

type embeddedConfig struct {
	Dir, Address string
	Quota        int64
}

// StartEmbedded starts a server under dir, with a quota in bytes. It calls onDeath if the
// server exits unasked.
func StartEmbedded(ctx context.Context, dir string, quota int64, onDeath func(error)) (*Embedded, error) {
	addresses, err := reserve(1)
	if err != nil {
		return nil, err
	}
	config := embeddedConfig{Dir: filepath.Join(dir, "embedded"), Address: addresses[0], Quota: quota}
	process, err := Child[embeddedConfig]{Role: EmbeddedRole, Config: config, Log: config.Dir + ".log", OnDeath: onDeath}.Start()
	if err != nil {
		return nil, err
	}
	e := &Embedded{address: config.Address, process: process}
	if err := e.Await(ctx); err != nil {
		e.Close()
		return nil, fmt.Errorf("start the embedded server: %w", err)
	}
	return e, nil
}

// ServeEmbedded runs the server of an [Embedded] until it is killed.
func ServeEmbedded() error {
	config, _, err := Join[embeddedConfig]()
	if err != nil {
		return err
	}
	_, err = embedded.Start(context.Background(), embedded.Options{
		Dir: config.Dir, Listen: config.Address, Quota: config.Quota, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		return err
	}
	select {}
}

// Addresses implements [Servers].
func (e *Embedded) Addresses() []string { return []string{e.address} }

// URL implements [Servers].
func (*Embedded) URL(addresses []string) string { return "etcd://" + addresses[0] }

// Await implements [Servers].
func (e *Embedded) Await(ctx context.Context) error {
	return Retry(ctx, func() error {
		store, err := Open(ctx, e.URL(e.Addresses()))
		if err != nil {
			return err
		}
		defer store.Close()
		_, _, err = store.Get(ctx)
		return err
	})
}

// Close implements [Servers].
func (e *Embedded) Close() { e.process.Kill() }
