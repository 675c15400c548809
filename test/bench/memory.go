package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

// peakMemory is the most that a running child has had resident, the pages of the
// program included. Only Linux reports it, so elsewhere there is no figure.
func (c *child) peakMemory(name string) ([]figure, error) { return c.memory(name, "VmHWM") }

// memory reports one field of the child's status in /proc.
func (c *child) memory(name, field string) ([]figure, error) {
	if runtime.GOOS != "linux" {
		return nil, nil
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.process.Pid))
	if err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return nil, fmt.Errorf("read a child's %s: %w", field, err)
	}
	return []figure{{Name: name + " (MB)", Value: kibibytes * 1024 / 1e6}}, nil
}
