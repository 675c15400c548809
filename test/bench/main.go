// Command bench measures delayq beside its floor (the same keys written as bare
// etcd calls), a lease for each task, asynq and River. It gives each system a
// fresh server for each run of each workload, and prints a Markdown table of
// medians, ranges and ratios, and then each system's settings.
//
//	go run .
//	go run . -runs 3 -systems delayq -workloads burst -cpuprofile cpu.prof
//	go run . -systems delayq -workloads burst,million,overdue -save large.jsonl
//	go run . -systems delayq -workloads idle,election
//	go run . -systems delayq -workloads burst,groups,rate,million-groups,million-groups-due
//	go run . -workloads tenants,tenants-snooze
//	go run . -systems delayq,river,river-tuned -workloads commit,enqueue,relay,atomic,relay-idle
//	go run . -load usual.jsonl,large.jsonl -chart chart.svg
//
// The script with-etcd-cron.sh adds go-etcd-cron to the systems:
//
//	./with-etcd-cron.sh run . -systems delayq,go-etcd-cron
//
// A profile covers producers and consumers in this process, but not the server
// or the consumers of failover, handover, overdue, idle and the workloads with a
// million tasks. Its samples are labelled with "system" and "workload".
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
	"strings"
	"syscall"
)

func main() {
	runIfChild()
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
		return serve(ctx, cfg, out)
	}
	if cfg.load != "" {
		results, err := loadResults(strings.Split(cfg.load, ","))
		if err != nil {
			return fmt.Errorf("-load: %w", err)
		}
		return cfg.report(results, out)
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
	return errors.Join(err, cfg.report(results, out))
}

// report prints the table, and draws the chart if one was asked for.
func (cfg config) report(results []result, out io.Writer) error {
	if _, err := io.WriteString(out, table(results)+legend(results)); err != nil || cfg.chart == "" {
		return err
	}
	svg, err := chart(results)
	if err == nil {
		err = os.WriteFile(cfg.chart, svg, 0o644)
	}
	if err != nil {
		return fmt.Errorf("-chart: %w", err)
	}
	return nil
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
