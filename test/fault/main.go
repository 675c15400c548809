//go:build unix

// Fault runs a workload on a real cluster while breaking it, then holds the
// recorded history to delayq's promises and prints a report in Markdown.
//
//	go run ./test/fault -duration 30m
//	go run ./test/fault -quota 64MiB -rate 40
//
// It exits with 1, and keeps its logs, if a promise is broken, a process grows or
// the queue does not recover.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9/logging"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

type settings struct {
	store    string
	duration time.Duration
	seed     uint64
	rate     float64
	faults   []string
	keep     string
	// quota has no bytes unless the run is through a small store.
	quota history.Quota
}

func (s settings) hasQuota() bool { return s.quota.Bytes > 0 }

func (s settings) profile() workload.Profile {
	if s.hasQuota() {
		return workload.Heavy(s.quota, s.rate)
	}
	return workload.Grouped(s.rate)
}

func main() {
	logging.Disable() // go-redis would report each fault
	var err error
	switch cluster.Role() {
	case cluster.EtcdRole:
		err = cluster.ServeEtcd()
	case cluster.EmbeddedRole:
		err = cluster.ServeEmbedded()
	case cluster.RedisRole:
		err = cluster.ServeRedis()
	case actorRole:
		err = act()
	default:
		err = direct(parseFlags())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "fault:", err)
		os.Exit(1)
	}
}

func parseFlags() settings {
	var s settings
	flag.StringVar(&s.store, "store", "etcd", "etcd for three members, or redis for a primary, a replica and a Sentinel")
	flag.DurationVar(&s.duration, "duration", 2*time.Minute, "how long to inject faults; each kind runs once, however short this is")
	flag.Uint64Var(&s.seed, "seed", uint64(rand.Uint32()), "picks the faults and the workload; random unless given")
	flag.Float64Var(&s.rate, "rate", 130, "tasks a second, from all producers together")
	flag.StringVar(&s.keep, "keep", "", "write the logs under this `directory`, and keep them even if the run passes")
	flag.Func("faults", "inject only these `kinds`, with commas between them", func(list string) error {
		s.faults = strings.Split(list, ",")
		return nil
	})
	flag.Func("quota", "pass large tasks through a store of this `size`, such as 64MiB; etcd is then the embedded server", func(size string) error {
		bytes, err := humanize.ParseBytes(size)
		s.quota.Bytes = int64(bytes)
		return err
	})
	flag.Float64Var(&s.quota.Multiple, "multiple", 20, "with -quota, run until this many times the quota has been admitted, whatever -duration says")
	flag.Parse()
	if flag.NArg() > 0 || !(s.rate > 0) || s.store != "etcd" && s.store != "redis" {
		fmt.Fprintln(os.Stderr, "fault: give only flags, a known store and a rate above zero; see -help")
		os.Exit(2)
	}
	if s.hasQuota() && (!(s.quota.Multiple > 0) || s.profile().Padding > delayqueue.MaxPayload/2) {
		fmt.Fprintln(os.Stderr, "fault: give a multiple above zero, and at most 11MiB of quota for each task a second of -rate")
		os.Exit(2)
	}
	return s
}

// direct is the parent process's part: it runs, reports and tidies up.
func direct(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.keep != "" {
		if err := os.MkdirAll(s.keep, 0o750); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp(s.keep, "delayq-fault-")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "seed %d, logs in %s\n", s.seed, dir)

	result, err := run(ctx, s, dir)
	if err != nil {
		return err
	}
	result.print(os.Stdout)
	if len(result.failures()) > 0 {
		return errors.New("the run failed; its logs are in " + dir)
	}
	if s.keep != "" {
		return nil
	}
	return os.RemoveAll(dir)
}
