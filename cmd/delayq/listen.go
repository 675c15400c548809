package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
)

// monitorUsage describes --listen for a command that serves only metrics and probes.
const monitorUsage = "serve /metrics, /healthz and /readyz on an `ADDRESS` such as :7421"

// listenFlags say where and to whom HTTP is served.
type listenFlags struct {
	address              web.Address
	tokenFile, cert, key string
	accessLog            bool
}

func (f *listenFlags) add(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.Var(parsed(&f.address, web.ParseAddress), "listen", usage)
	flags.Var(parsed(&f.tokenFile, nonEmpty), "token-file", "admit only the bearers of the tokens in a `FILE`, one a line; SIGHUP reads it again")
	flags.Var(parsed(&f.cert, nonEmpty), "tls-cert", "serve HTTPS with the certificate in a PEM `FILE`; SIGHUP reads it again")
	flags.Var(parsed(&f.key, nonEmpty), "tls-key", "the PEM `FILE` with that certificate's key")
	flags.BoolVar(&f.accessLog, "access-log", false, "log a line for each HTTP request")
}

// check is for a command that listens only if it is given an address.
func (f *listenFlags) check() error {
	if f.address == "" && *f != (listenFlags{}) {
		return invalid("--token-file, --tls-cert, --tls-key and --access-log go with --listen")
	}
	return nil
}

// open listens, and reloads the tokens and the certificate at SIGHUP until the server is closed.
func (f *listenFlags) open(cmd *cobra.Command) (*web.Server, error) {
	credentials, err := readCredentials(cmd, *f)
	if err != nil {
		return nil, err
	}
	server, err := web.Listen(cmd.Context(), web.Options{
		Address: f.address, TLS: credentials.tlsConfig(), Tokens: credentials.tokens, Logger: newLogger(cmd), AccessLog: f.accessLog,
	})
	if err != nil {
		return nil, err
	}
	server.OnClose(credentials.reloadOnHangup())
	return server, nil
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
