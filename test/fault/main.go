//go:build unix

// Fault runs a workload on a real cluster while breaking it, then holds the
// recorded history to delayq's promises and prints a report in Markdown.
//
//	go run ./test/fault -duration 30m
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

	"github.com/redis/go-redis/v9/logging"

	"github.com/delayq/delayq/test/fault/internal/cluster"
)

type settings struct {
	store    string
	duration time.Duration
	seed     uint64
	rate     float64
	faults   []string
	keep     string
}

func main() {
	logging.Disable() // go-redis would report each fault
	var err error
	switch cluster.Role() {
	case cluster.EtcdRole:
		err = cluster.ServeEtcd()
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
	flag.Parse()
	if flag.NArg() > 0 || !(s.rate > 0) || s.store != "etcd" && s.store != "redis" {
		fmt.Fprintln(os.Stderr, "fault: give only flags, a known store and a rate above zero; see -help")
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
