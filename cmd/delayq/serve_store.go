package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
)

func newServe(a *app) *cobra.Command {
	var options embedded.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a store on this machine",
		Long: `Run a durable etcd server for the other commands to use, until interrupted.
It has no login, so it listens only on loopback. It compacts its history by age
and by size, and defragments itself.`,
		Example: `  delayq serve
  delayq serve --data-dir ./data --etcd-listen 127.0.0.1:23790
  delayq serve --history 7d --quota 8GiB`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd, options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "data-dir", defaultDataDir(), "the `FOLDER` that holds the data")
	flags.StringVar(&options.Listen, "etcd-listen", defaultAddress, "the loopback `ADDRESS` to listen on; port 0 picks a free one")
	flags.Var(parsed(&options.History, positiveDuration), "history", "keep events for a `DURATION`, or less past half of the quota (default 24h)")
	flags.Var(parsed(&options.Quota, byteSize), "quota", "the most that the database may take, as a `SIZE` such as 4GiB (default 2GiB)")
	return cmd
}

// byteSize refuses zero, which the library would take for its default.
func byteSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// A comma is a decimal point to some, and ParseBytes would drop it.
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("write a size such as 512MiB or 1.5GiB")
	}
	return int64(size), nil
}

// serving is what serve prints once it takes requests.
type serving struct {
	Store   string `json:"store"`
	DataDir string `json:"data_dir"`
}

func (a *app) serve(cmd *cobra.Command, options embedded.Options) error {
	if cmd.Flags().Changed("store") {
		return invalid("serve runs its own store; choose its address with --etcd-listen")
	}
	options.Logger = newLogger(cmd)
	server, err := embedded.Start(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer server.Close()

	dir, _ := filepath.Abs(options.Dir)
	info := serving{Store: server.URL(), DataDir: cmp.Or(dir, options.Dir)}
	if err := a.printer(cmd).Print(info, output.Row{"Store:", info.Store}, output.Row{"Data:", info.DataDir}); err != nil {
		return err
	}
	suggestNextSteps(cmd, info.Store)
	<-cmd.Context().Done()
	return server.Close()
}

func suggestNextSteps(cmd *cobra.Command, url string) {
	out := cmd.ErrOrStderr()
	fmt.Fprint(out, "\nReady; Ctrl-C stops it. In another terminal, try:\n")
	if url != storeURL(cmd) {
		fmt.Fprintf(out, "  export DELAYQ_STORE=%s\n", url)
	}
	fmt.Fprint(out, "  delayq enqueue --in 5s hello\n  delayq consume --print\n")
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
