// Command bench measures delayq beside its floor (the same keys written as bare
// etcd calls), a lease for each task, asynq and River. It gives each system a
// fresh server for each run of each workload, and prints a Markdown table of
// medians, ranges and ratios, and then each system's settings.
//
//	go run .
//	go run . -runs 3 -systems delayq -workloads burst -cpuprofile cpu.prof
//
// A profile covers producers and consumers in this process, but not the server
// or the replicas of failover and handover. Its samples are labelled with
// "system" and "workload".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

func main() {
	playRole()
	cfg, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		exit(2, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = run(ctx, cfg, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		exit(1, err)
	}
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(code)
}

// run prints what was measured even if a later trial fails or is interrupted.
func run(ctx context.Context, cfg config, out, progress io.Writer) (err error) {
	if cfg.serve {
		return serve(ctx, cfg.dir, out)
	}
	if cfg.cpuProfile != "" {
		stop, startErr := startProfile(cfg.cpuProfile)
		if startErr != nil {
			return fmt.Errorf("-cpuprofile: %w", startErr)
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	if cfg.systems = runnable(cfg.systems, progress); len(cfg.round(0)) == 0 {
		return errors.New("nothing is left to measure: install the servers, or choose other -systems")
	}
	results, err := measureAll(ctx, cfg, progress)
	if len(results) == 0 {
		return err
	}
	_, writeErr := io.WriteString(out, table(results)+legend(cfg.systems))
	return errors.Join(err, writeErr)
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
