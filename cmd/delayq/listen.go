package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// monitorUsage describes --listen for a command that serves only metrics and probes.
const monitorUsage = "serve /metrics, /healthz and /readyz on an `ADDRESS` such as :7421"

// listenFlags say where and to whom HTTP is served.
type listenFlags struct {
	address              web.Address
	tokenFile, cert, key string
}

func (f *listenFlags) add(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.Var(parsed(&f.address, web.ParseAddress), "listen", usage)
	flags.Var(parsed(&f.tokenFile, nonEmpty), "token-file", "admit only the bearers of the tokens in a `FILE`, one a line")
	flags.Var(parsed(&f.cert, nonEmpty), "tls-cert", "serve HTTPS with the certificate in a PEM `FILE`")
	flags.Var(parsed(&f.key, nonEmpty), "tls-key", "the PEM `FILE` with that certificate's key")
}

// check is for a command that listens only if it is given an address.
func (f *listenFlags) check() error {
	if f.address == "" && *f != (listenFlags{}) {
		return invalid("--token-file, --tls-cert and --tls-key go with --listen")
	}
	return nil
}

func (f *listenFlags) open(cmd *cobra.Command) (server *web.Server, err error) {
	options := web.Options{Address: f.address, Logger: newLogger(cmd)}
	if f.tokenFile != "" {
		if options.Tokens, err = readSecrets(cmd, "--token-file", f.tokenFile, httpapi.ReadTokens); err != nil {
			return nil, err
		}
	}
	if (f.cert == "") != (f.key == "") {
		return nil, invalid("give both --tls-cert and --tls-key, or neither")
	}
	if f.cert != "" {
		pair, err := files.KeyPair(f.cert, f.key)
		if err != nil {
			return nil, invalid("--tls-cert and --tls-key: %w", err)
		}
		options.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return web.Listen(cmd.Context(), options)
}

// serveMonitor serves metrics and probes in the background until stop is called. A signal
// does not end it, so that it still answers while the command finishes its work.
func serveMonitor(cmd *cobra.Command, server *web.Server) (stop func()) {
	logger := newLogger(cmd)
	logger.Info("serving metrics and probes", "url", server.URL())
	ctx, cancel := context.WithCancel(context.WithoutCancel(cmd.Context()))
	var served sync.WaitGroup
	served.Go(func() {
		if err := server.Serve(ctx); err != nil {
			logger.Error("no longer serving metrics and probes", "err", err)
		}
	})
	return func() {
		cancel()
		served.Wait()
	}
}

// errStoreSilent is for /readyz, which anyone may read. The cause would name the store's address.
var errStoreSilent = errors.New("the store does not answer")

func probeStore(ctx context.Context, store backend.Store) error {
	if _, _, err := store.Get(ctx); err != nil {
		return errStoreSilent
	}
	return nil
}

// readSecrets reads the file that a flag names. Its errors leave the path out, which
// may be a secret that was given in place of its file.
func readSecrets[T any](cmd *cobra.Command, flag, path string, read func(io.Reader) ([]T, error)) ([]T, error) {
	file, err := files.Open(cmd.Context(), path, cmd.InOrStdin())
	if err != nil {
		return nil, invalid("%s must name a file that can be read: %w", flag, files.WithoutPath(err))
	}
	defer file.Close()
	secrets, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return secrets, nil
}
