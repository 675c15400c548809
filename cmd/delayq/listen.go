package main

import (
	"crypto/tls"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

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
