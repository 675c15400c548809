package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
)

// backedUp is what backup prints with --json.
type backedUp struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func newBackup(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "backup (FILE | -)",
		Short: "Copy the whole store to a file, while it runs",
		Long: `Copy the whole store to FILE, or with - to standard output, while it goes on
serving. The copy is an etcd snapshot, with every queue and prefix as they were at
one moment. FILE is replaced only once the backup is whole, and only its owner can
read it. Redis has its own tools for this.`,
		Example: `  delayq backup delayq.backup
  delayq backup - | gzip > delayq.backup.gz`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := args[0]
			if err := checkBackup(cmd, path); err != nil {
				return err
			}
			bytes, err := backUp(cmd, path)
			switch {
			case err != nil && cmd.Context().Err() != nil:
				return errors.New("the backup was interrupted, and is not whole")
			case err != nil:
				return err
			case a.json && path != "-":
				return a.printer(cmd).Print(backedUp{path, bytes})
			}
			stderr.Note(cmd, "Backed up %s.", humanize.IBytes(uint64(bytes)))
			return nil
		},
	}
}

func checkBackup(cmd *cobra.Command, path string) error {
	switch info, err := os.Stat(path); {
	case connect.IsRedis(storeURL(cmd)):
		return failure.WithAdvice(failure.Invalid("backup takes a snapshot of etcd, and this store is Redis"),
			"Save Redis with 'redis-cli --rdb FILE', or one queue's tasks with 'delayq export'.")
	case cmd.Flag("queue").Changed || cmd.Flag("prefix").Changed:
		return failure.Invalid("a backup holds the whole store, so leave out --queue and --prefix; 'delayq export' writes one queue's tasks")
	case path == "-" && files.IsTerminal(cmd.OutOrStdout()):
		return failure.Invalid("a backup is not for a terminal; name a file, or pipe it")
	case path == "":
		return failure.Invalid("the file's name is empty")
	case path != "-" && err == nil && info.IsDir():
		return failure.Invalid("%s is a folder; name a file in it", path)
	}
	return nil
}

func backUp(cmd *cobra.Command, path string) (bytes int64, err error) {
	store, err := connect.Open(cmd.Context(), storeURL(cmd))
	if err != nil {
		return 0, err
	}
	defer store.Close()
	cluster, ok := store.(*etcd.Store)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	bar := progress.New(cmd.ErrOrStderr(), "Backing up")
	defer bar.Clear()
	write := func(w io.Writer) (err error) {
		bytes, err = cluster.Backup(cmd.Context(), w, etcd.BackupOptions{OnProgress: bar.Bytes})
		return err
	}
	if path == "-" {
		err = write(cmd.OutOrStdout())
	} else {
		err = files.ReplacePrivate(path, write)
	}
	return bytes, err
}

// restored is what restore prints.
type restored struct {
	DataDir  string `json:"data_dir"`
	Revision int64  `json:"revision"`
}

func newRestore(a *app) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir FOLDER",
		Short: "Make a data folder for serve from a backup",
		Long: `Make a data folder for serve from a backup. The folder must be new or empty. It
needs no running store, and changes none.

The restored store is as it was at the backup: later tasks are gone, and those that
have finished since will run again. Fencing tokens keep rising. The history of
events is dropped, so each named watcher is told of a gap.`,
		Example: `  delayq restore delayq.backup --data-dir ./restored
  delayq serve --data-dir ./restored`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case dir == "":
				return failure.Invalid("give --data-dir, with a new or empty folder")
			case cmd.Flag("store").Changed || cmd.Flag("queue").Changed || cmd.Flag("prefix").Changed:
				return failure.Invalid("restore makes a whole new store in a folder, so leave out --store, --queue and --prefix")
			case args[0] == "-":
				return failure.Invalid("restore reads the backup more than once; save it to a file, and name that")
			}
			bar := progress.New(cmd.ErrOrStderr(), "Restoring")
			showPercent := func(done, total int64) { bar.Set(int(100*done/total), 100) }
			result, err := embedded.Restore(cmd.Context(), args[0], dir, embedded.RestoreOptions{OnProgress: showPercent})
			bar.Clear()
			if errors.Is(err, context.Canceled) {
				return errors.New("the restore was interrupted, and has left nothing behind")
			}
			if err != nil {
				return err
			}
			if err := a.printer(cmd).Print(restored{dir, result.Revision}, output.Row{"Restored into " + dir + "."}); err != nil {
				return err
			}
			stderr.Note(cmd, "Stop the old server if it still runs, and start this one: delayq serve --data-dir %q", dir)
			stderr.Note(cmd, "Named watchers will report a gap. Run them with --rebuild, or use 'delayq cursor move NAME oldest'.")
			return nil
		},
	}
	cmd.Flags().Var(parse.Into(&dir, parse.NonEmpty), "data-dir", "the new or empty `FOLDER` to restore into")
	return cmd
}
