//go:build linux

package e2e_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

// BenchmarkBulk runs the long commands at two sizes on a durable server, and
// reports the rate and peak memory of each. Run it with -benchtime 1x.
func BenchmarkBulk(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				url, export := durableServer(b), filepath.Join(b.TempDir(), "export")
				measure := func(name string, items int, args ...string) {
					took, peak := runMeasured(b, append([]string{"--store", url}, args...))
					b.ReportMetric(float64(items)/took.Seconds(), name+"/s")
					b.ReportMetric(peak, name+"-MiB")
				}
				measure("load", n, "enqueue", "--file", writeTasks(b, n))
				measure("export", n, "export", export)
				measure("import", n, "import", export, "-q", "copy")
				measure("consume", n, "consume", "--print", "--concurrency", "64", "--count", strconv.Itoa(n))
				measure("replay", 4*n, "replay", "--json", "--from-revision", "1") // enqueued, due, started and done
				b.ReportMetric(callersRate(b, n), "64-callers/s")
			}
		})
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// runMeasured returns a command's time, and its peak memory in MiB. It polls for
// that, because the peak that a parent is told includes the parent's own.
func runMeasured(b *testing.B, args []string) (took time.Duration, peak float64) {
	cmd := exec.Command(filepath.Join(binDir, "delayq"), args...)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for poll := time.Tick(10 * time.Millisecond); ; {
		select {
		case err := <-exited:
			if err != nil {
				b.Fatal(args, err)
			}
			return time.Since(start), peak
		case <-poll:
			peak = max(peak, peakMiB(cmd.Process.Pid))
		}
	}
}

// peakMiB is zero for a process that has ended.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakMemory.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kiB, _ := strconv.ParseFloat(string(match[1]), 64)
	return kiB / 1024
}

var benchPayload = strings.Repeat("p", 100)

func durableServer(b *testing.B) string {
	server, err := embedded.Start(b.Context(), embedded.Options{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = server.Close() })
	return server.URL()
}

func writeTasks(b *testing.B, n int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "tasks.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "id,payload")
	for i := range n {
		fmt.Fprintf(out, "%08d,%s\n", i, benchPayload)
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

// callersRate is how fast 64 callers of Enqueue store the same tasks.
func callersRate(b *testing.B, n int) float64 {
	store, err := etcd.Open(b.Context(), durableServer(b))
	if err != nil {
		b.Fatal(err)
	}
	defer store.Close()
	q, err := delayqueue.New(store, "default", delayqueue.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer q.Close()
	var callers errgroup.Group
	callers.SetLimit(64)
	start := time.Now()
	for i := range n {
		callers.Go(func() error {
			_, err := q.Enqueue(b.Context(), delayqueue.Request{ID: fmt.Sprintf("%08d", i), Payload: []byte(benchPayload)})
			return err
		})
	}
	if err := callers.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(n) / time.Since(start).Seconds()
}
