package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
)

// conditions are the flags that change what a figure means.
type conditions struct {
	scale   scale
	members int
}

type config struct {
	conditions
	runs              int
	systems           []system
	workloads         []workload
	dir               string
	endpoint          string
	serve             bool
	cpuProfile        string
	save, load, chart string
}

// parseFlags writes to usage only when help is asked for.
func parseFlags(args []string, usage io.Writer) (config, error) {
	var cfg config
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&cfg.runs, "runs", 5, "how many times each system runs each workload")
	systemNames := flags.String("systems", names(systems), "which systems to measure; go-etcd-cron needs with-etcd-cron.sh")
	workloadNames := flags.String("workloads", names(usualWorkloads), "which workloads to run, of "+names(workloads))
	flags.Float64Var((*float64)(&cfg.scale), "scale", 1, "shrink the workloads to this `fraction`")
	flags.StringVar(&cfg.dir, "dir", "", "put the servers' data under this `folder`, on a real disk (default: the temporary folder)")
	flags.StringVar(&cfg.endpoint, "endpoint", "", "use the etcd at `host:port`, and start no other etcd")
	flags.IntVar(&cfg.members, "members", 1, "how many members each etcd has: 1 or 3")
	flags.StringVar(&cfg.save, "save", "", "write each result to this new `file` as it is measured")
	flags.StringVar(&cfg.load, "load", "", "measure nothing, and report the results saved in these `files`, with commas between")
	flags.StringVar(&cfg.chart, "chart", "", "draw steady, enqueue and burst in this SVG `file`")
	flags.BoolVar(&cfg.serve, "serve", false, "only start an etcd, print its address and wait for Ctrl-C")
	flags.StringVar(&cfg.cpuProfile, "cpuprofile", "", "write this process's CPU profile to a `file`")

	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(usage)
		flags.Usage()
	}
	if err != nil {
		return cfg, fmt.Errorf("%w: -h lists the flags", err)
	}
	if flags.NArg() > 0 {
		return cfg, fmt.Errorf("unexpected argument %q: name workloads with -workloads", flags.Arg(0))
	}
	if cfg.systems, err = choose(systems, *systemNames); err != nil {
		return cfg, fmt.Errorf("-systems: %w", err)
	}
	if cfg.workloads, err = choose(workloads, *workloadNames); err != nil {
		return cfg, fmt.Errorf("-workloads: %w", err)
	}
	return cfg, cfg.validate()
}

func (cfg config) validate() error {
	switch {
	case cfg.runs < 1:
		return errors.New("-runs must be at least 1")
	case !(cfg.scale > 0 && cfg.scale <= 1):
		return errors.New("-scale must be above 0 and at most 1")
	case cfg.members != 1 && cfg.members != 3:
		return errors.New("-members must be 1 or 3")
	case cfg.load != "" && (cfg.save != "" || cfg.serve):
		return errors.New("-load measures nothing: leave out -save and -serve")
	case cfg.endpoint != "" && (cfg.serve || cfg.dir != "" || cfg.members > 1):
		return errors.New("-endpoint starts no server: leave out -serve, -dir and -members")
	case cfg.endpoint != "" && slices.ContainsFunc(strings.Split(cfg.endpoint, ","), notAddress):
		return errors.New("-endpoint must be a host:port, or several with commas, and no scheme or login")
	case cfg.endpoint != "" && slices.ContainsFunc(cfg.workloads, func(w workload) bool { return w.members > 0 }):
		return errors.New("idle, relay-idle and election start an etcd of their own: leave out -endpoint")
	case len(cfg.round(0)) == 0:
		return errors.New("none of these systems can run these workloads: add delayq to -systems")
	}
	return nil
}

func notAddress(text string) bool {
	_, _, err := net.SplitHostPort(text)
	return err != nil || strings.ContainsAny(text, "/@")
}

// choose returns the items named in a comma-separated list, each once.
func choose[T fmt.Stringer](all []T, list string) ([]T, error) {
	var chosen []T
	for name := range strings.SplitSeq(list, ",") {
		named := func(item T) bool { return item.String() == name }
		i := slices.IndexFunc(all, named)
		if i < 0 {
			return nil, fmt.Errorf("there is no %q: choose from %s", name, names(all))
		}
		if !slices.ContainsFunc(chosen, named) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}

func names[T fmt.Stringer](items []T) string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = item.String()
	}
	return strings.Join(list, ",")
}
