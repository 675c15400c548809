package e2e_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/internal/testing/server"
)

// TestScripts runs the transcripts in testdata, each on a queue named after it, on
// each kind of store. $SILENT is an address at which nothing answers.
func TestScripts(t *testing.T) {
	t.Parallel()
	dependOnSources()
	t.Run("etcd", func(t *testing.T) { runScripts(t, etcdtest.Start(t, etcdtest.Options{}).URL()) })
	t.Run("redis", func(t *testing.T) { runScripts(t, server.DurableRedis(t, "--maxmemory", "2gb").URL()) })
}

func runScripts(t *testing.T, store string) {
	t.Parallel()
	silent := holdPort(t)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", binDir+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("DELAYQ_STORE", store)
			env.Setenv("DELAYQ_QUEUE", strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"))
			env.Setenv("SILENT", silent)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("TZ", "UTC")
			return nil
		},
	})
}

// exits is the script command "exits CODE PROGRAM ARG...".
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// holdPort returns a loopback address that is taken, and never answers.
func holdPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
