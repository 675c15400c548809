package web

import (
	"crypto/tls"
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// credentials are the tokens and the certificate that a server has read from its files.
type credentials struct {
	cmd   *cobra.Command
	flags Flags
	// tokens is nil without --token-file, and certificate holds nil without --tls-cert.
	tokens      *httpapi.TokenSet
	certificate atomic.Pointer[tls.Certificate]
}

func readCredentials(cmd *cobra.Command, flags Flags) (*credentials, error) {
	c := &credentials{cmd: cmd, flags: flags}
	if flags.TokenFile != "" {
		tokens, err := c.readTokens()
		if err != nil {
			return nil, err
		}
		if c.tokens, err = httpapi.NewTokenSet(tokens); err != nil {
			return nil, err
		}
	}
	if (flags.cert == "") != (flags.key == "") {
		return nil, failure.Invalid("give both --tls-cert and --tls-key, or neither")
	}
	if flags.cert != "" {
		return c, c.loadCertificate()
	}
	return c, nil
}

func (c *credentials) readTokens() ([]httpapi.Token, error) {
	return files.ReadSecrets(c.cmd, "--token-file", c.flags.TokenFile, httpapi.ReadTokens)
}

func (c *credentials) loadCertificate() error {
	pair, err := files.KeyPair(c.flags.cert, c.flags.key)
	if err != nil {
		return failure.Invalid("--tls-cert and --tls-key: %w", err)
	}
	c.certificate.Store(&pair)
	return nil
}

// tlsConfig is nil for plain HTTP.
func (c *credentials) tlsConfig() *tls.Config {
	if c.flags.cert == "" {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.certificate.Load(), nil }}
}

// reloadOnHangup reads the files again at each SIGHUP, until stop is called. With no files it
// leaves the signal alone, so that closing a terminal still ends the command in it.
func (c *credentials) reloadOnHangup() (stop func()) {
	if c.flags.TokenFile == "" && c.flags.cert == "" {
		return func() {}
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	var reloading sync.WaitGroup
	reloading.Go(func() {
		for range hangups {
			c.reload()
		}
	})
	return sync.OnceFunc(func() {
		signal.Stop(hangups)
		close(hangups)
		reloading.Wait()
	})
}

// reload treats the tokens and the certificate apart, so that a bad certificate cannot keep a
// token from being revoked.
func (c *credentials) reload() {
	logger := stderr.Logger(c.cmd)
	if c.flags.TokenFile != "" {
		if count, err := c.reloadTokens(); err != nil {
			logger.Error("could not reload the tokens; the old ones stay in force", "err", err)
		} else {
			logger.Info("reloaded the tokens", "count", count)
		}
	}
	if c.flags.cert != "" {
		if err := c.reloadCertificate(); err != nil {
			logger.Error("could not reload the certificate; the old one stays in use", "err", err)
		} else {
			logger.Info("reloaded the certificate")
		}
	}
}

var errReadOnce = errors.New("standard input or a pipe can be read only once; to reload, start with a regular file")

func (c *credentials) reloadTokens() (count int, _ error) {
	if c.flags.TokenFile == "-" || isStream(c.flags.TokenFile) {
		return 0, errReadOnce
	}
	tokens, err := c.readTokens()
	if err != nil {
		return 0, err
	}
	return len(tokens), c.tokens.Replace(tokens)
}

func (c *credentials) reloadCertificate() error {
	if isStream(c.flags.cert) || isStream(c.flags.key) {
		return errReadOnce
	}
	return c.loadCertificate()
}

// isStream reports whether a path is a pipe or a device, where a read could wait for ever.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}
