//go:build linux

// Footprint gives a built delayq large inputs, and prints in Markdown the memory, disk
// and time that it took, each beside its target.
//
//	go run ./test/footprint -scale 10 -cases tiny-values,many-queues
//
// It exits with 1 if a target is missed or an answer is wrong.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// benchCase is one input. Its function reports figures, and fails if an answer is wrong.
type benchCase struct {
	name string
	run  func(*bench, context.Context) error
}

// The last two cases share a store, which takes memory until the run ends.
var allCases = []benchCase{
	{"tiny-values", (*bench).tinyValues},
	{"array-payloads", (*bench).arrayPayloads},
	{"rare-kind", (*bench).rareKind},
	{"many-queues", (*bench).manyQueues},
	{"snooze", (*bench).snooze},
	{"quota", (*bench).smallQuota},
	{"large-commands", (*bench).largeCommands},
	{"large-http", (*bench).largeHTTP},
}

// casePatience bounds a case at scale 1.
const casePatience = 10 * time.Minute

type settings struct {
	binary string
	store  storeKind
	scale  scale
	cases  []benchCase
}

// bench is one run.
type bench struct {
	settings
	// dir holds every server's data.
	dir   string
	table table
	// large is nil until a case needs the store of large tasks.
	large *largeStore
}

func main() {
	s := parseFlags()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "footprint:", err)
		os.Exit(1)
	}
}

func parseFlags() settings {
	s := settings{cases: allCases}
	flag.StringVar(&s.binary, "binary", "", "the `path` of the delayq to measure; by default the checkout is built")
	flag.StringVar((*string)(&s.store), "store", string(etcdStore), "etcd for the embedded server, or redis")
	flag.Float64Var((*float64)(&s.scale), "scale", 1, "multiplies each count")
	flag.Func("cases", "run only these `names`, with commas between them: "+strings.Join(caseNames(), ", "), func(list string) (err error) {
		s.cases, err = chooseCases(strings.Split(list, ","))
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 || !(s.scale > 0) || s.store != etcdStore && s.store != redisStore {
		fmt.Fprintln(os.Stderr, "footprint: give only flags, a known store and a scale above zero; see -help")
		os.Exit(2)
	}
	return s
}

func caseNames() (names []string) {
	for _, c := range allCases {
		names = append(names, c.name)
	}
	return names
}

func chooseCases(names []string) ([]benchCase, error) {
	for _, name := range names {
		if !slices.Contains(caseNames(), name) {
			return nil, fmt.Errorf("no case is called %q", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(allCases), func(c benchCase) bool { return !slices.Contains(names, c.name) }), nil
}

var errMissed = errors.New("a target was missed, or an answer was wrong")

func run(ctx context.Context, s settings, out io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-footprint-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if s.binary == "" {
		s.binary = filepath.Join(dir, "delayq")
		build := exec.CommandContext(ctx, "go", "build", "-race=false", "-buildvcs=false", "-o", s.binary, "github.com/delayq/delayq/cmd/delayq")
		if log, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build delayq: %w\n%s", err, log)
		}
	}

	b := &bench{settings: s, dir: dir, table: table{out: out}}
	defer b.stopLargeStore()
	fmt.Fprintf(out, "On %s, at scale %v.\n\n", s.store, s.scale)
	b.table.printHeader()
	for _, c := range s.cases {
		b.runCase(ctx, c)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if b.table.missed {
		return errMissed
	}
	return nil
}

func (b *bench) runCase(ctx context.Context, c benchCase) {
	ctx, cancel := context.WithTimeout(ctx, b.scale.stretch(casePatience))
	defer cancel()
	b.table.caseName = c.name
	if err := c.run(b, ctx); err != nil {
		b.table.wrong("the answer", err)
	}
}
