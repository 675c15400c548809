package web

import (
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
)

// Flags say where and to whom HTTP is served.
type Flags struct {
	Address   Address
	TokenFile string
	cert, key string
	accessLog bool
}

// Add adds the flags to cmd. usage is the help text of --listen.
func (f *Flags) Add(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.Var(parse.Into(&f.Address, ParseAddress), "listen", usage)
	flags.Var(parse.Into(&f.TokenFile, parse.NonEmpty), "token-file", "require one of the access tokens in a `FILE`, one a line; SIGHUP reads it again")
	flags.Var(parse.Into(&f.cert, parse.NonEmpty), "tls-cert", "serve HTTPS with the certificate in a PEM `FILE`; SIGHUP reads it again")
	flags.Var(parse.Into(&f.key, parse.NonEmpty), "tls-key", "the PEM `FILE` with that certificate's key")
	flags.BoolVar(&f.accessLog, "access-log", false, "log a line for each HTTP request")
}

// Check refuses the other flags without --listen. It is for a command that need not listen.
func (f *Flags) Check() error {
	if f.Address == "" && *f != (Flags{}) {
		return failure.Invalid("--token-file, --tls-cert, --tls-key and --access-log go with --listen")
	}
	return nil
}

// Open listens, and reloads the tokens and the certificate at SIGHUP until the server is closed.
func (f *Flags) Open(cmd *cobra.Command) (*Server, error) {
	credentials, err := readCredentials(cmd, *f)
	if err != nil {
		return nil, err
	}
	server, err := Listen(cmd.Context(), Options{
		Address: f.Address, TLS: credentials.tlsConfig(), Tokens: credentials.tokens, Logger: stderr.Logger(cmd), AccessLog: f.accessLog,
	})
	if err != nil {
		return nil, err
	}
	server.stopReloading = credentials.reloadOnHangup()
	return server, nil
}
