package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-runs 0":                         "at least 1",
		"-scale 0":                        "above 0",
		"-scale NaN":                      "above 0",
		"-scale 2":                        "at most 1",
		"-systems nope":                   "choose from delayq,delayq-redis,floor",
		"-workloads nope":                 "choose from steady,",
		"-systems floor -workloads batch": "add delayq",
		"-endpoint etcd://host:1":         "host:port",
		"-endpoint host:1 -serve":         "leave out -serve",
		"-endpoint h:1 -workloads idle":   "leave out -endpoint",
		"-members 2":                      "1 or 3",
		"-endpoint host:1 -members 3":     "-members",
		"-load a -save b":                 "leave out -save",
		"-nope":                           "-h lists",
		"burst":                           "-workloads",
	} {
		if _, err := parseFlags(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}

func TestSystemsTakeTurnsAndSkipWhatTheyCannotDo(t *testing.T) {
	cfg := tiny(t, "-systems=delayq,floor", "-workloads=burst,failover,burst")
	for n, want := range []string{
		"burst/delayq burst/floor failover/delayq",
		"burst/floor burst/delayq failover/delayq",
	} {
		var order []string
		for _, p := range cfg.round(n) {
			order = append(order, fmt.Sprintf("%v/%v", p.workload, p.system))
		}
		if got := strings.Join(order, " "); got != want {
			t.Errorf("round %d = %s, want %s", n, got, want)
		}
	}
}
