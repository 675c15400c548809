package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
)

// storeFlags choose between the store that is given and an embedded one.
type storeFlags struct {
	embedded bool
	options  embedded.Options
}

// embeddedFlags each ask for the embedded store.
var embeddedFlags = []string{"embedded", "data-dir", "etcd-listen", "history", "quota"}

func (f *storeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.embedded, "embedded", false, "run the embedded store, even off loopback or with DELAYQ_STORE set")
	flags.StringVar(&f.options.Dir, "data-dir", defaultDataDir(), "the `FOLDER` that holds the embedded store's data")
	flags.StringVar(&f.options.Listen, "etcd-listen", defaultAddress, "the embedded store's loopback `ADDRESS`; port 0 picks a free one")
	flags.Var(parse.Into(&f.options.History, parse.PositiveDuration), "history", "keep its events for a `DURATION`, or less past half of the quota (default 24h)")
	flags.Var(parse.Into(&f.options.Quota, parse.ByteSize), "quota", "the most that it may take, as a `SIZE` such as 4GiB (default 2GiB)")
}

// check refuses settings that contradict, and an embedded store that may be a mistake:
// replicas that each had their own would hide tasks from one another.
func (f *storeFlags) check(cmd *cobra.Command, listen web.Address) error {
	flag, variable := embeddedSettings(cmd)
	switch {
	case flag != "" && cmd.Flags().Changed("store"):
		return failure.Invalid("--%s is for the embedded store, and does not go with --store", flag)
	case variable != "" && f.storeIsGiven(cmd) && !cmd.Flags().Changed("store"):
		return failure.Invalid("%s is for the embedded store, and DELAYQ_STORE names a store to connect to; "+
			"unset one, or set DELAYQ_EMBEDDED=true if DELAYQ_STORE is only for the other commands", variable)
	case !f.storeIsGiven(cmd) && !listen.Loopback() && !f.embedded:
		return failure.Invalid("no store is given, and replicas would each keep their own tasks; give --store, or --embedded if this is the only one")
	}
	return nil
}

// storeIsGiven lets a flag for either kind of store win over the variables for the other.
func (f *storeFlags) storeIsGiven(cmd *cobra.Command) bool {
	flag, _ := embeddedSettings(cmd)
	return cmd.Flags().Changed("store") || os.Getenv("DELAYQ_STORE") != "" && flag == "" && !f.embedded
}

// embeddedSettings returns a flag and a variable that ask for the embedded store. Either may be "".
func embeddedSettings(cmd *cobra.Command) (flag, variable string) {
	for _, name := range embeddedFlags {
		switch f := cmd.Flags().Lookup(name); {
		case !f.Changed || f.Value.String() == "false":
		case env.IsFromVariable(f):
			variable = cmp.Or(variable, env.VariableOf(name))
		default:
			flag = cmp.Or(flag, name)
		}
	}
	return flag, variable
}

// servedStore is the store that serve works on.
type servedStore struct {
	store backend.Store
	// url has no login in it.
	url string
	// dataDir and backup are set only for the embedded store.
	dataDir string
	backup  func(context.Context, io.Writer) error
}

// with runs work on the store.
func (f *storeFlags) with(cmd *cobra.Command, work func(servedStore) error) error {
	if f.storeIsGiven(cmd) {
		store, err := connect.Open(cmd.Context(), storeURL(cmd))
		if errors.Is(err, backend.ErrUnavailable) {
			return failure.WithAdvice(err, "That is the store that --store or DELAYQ_STORE names. To run one here, give --embedded.")
		}
		if err != nil {
			return err
		}
		defer store.Close()
		return work(servedStore{store: store, url: connect.WithoutLogin(storeURL(cmd))})
	}
	f.options.Logger = stderr.Logger(cmd)
	server, err := embedded.Start(cmd.Context(), f.options)
	if err != nil {
		return err
	}
	defer server.Close()
	store, err := etcd.Open(cmd.Context(), server.URL())
	if err != nil {
		return err
	}
	defer store.Close()
	dir, _ := filepath.Abs(f.options.Dir)
	return work(servedStore{store: store, url: server.URL(), dataDir: cmp.Or(dir, f.options.Dir), backup: server.Backup})
}

// defaultDataDir is the system's place for a user's data, or empty if the user has
// no home.
func defaultDataDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "delayq")
	}
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return ""
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "delayq")
	case runtime.GOOS == "windows":
		return filepath.Join(home, "AppData", "Local", "delayq")
	default:
		return filepath.Join(home, ".local", "share", "delayq")
	}
}
