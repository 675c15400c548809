package taskfile

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

func TestAFileOfTinyValuesIsRefusedWithLittleMemory(t *testing.T) {
	commas := strings.Repeat(",", 1<<20)
	for name, c := range map[string]struct{ text, want string }{
		"columns":               {"id,kind\na,b" + commas + "\n", "line 2: the row is over the limit of 65536 columns"},
		"columns after a quote": {"id,kind\na\"a,b" + commas + "\n", "65536 columns"},
		"headers":               {`{"headers":{` + wiretest.Members(150_000, `""`) + `}}`, "more than 16384 headers"},
	} {
		var err error
		used := wiretest.Allocated(func() { _, err = Open(t.Context(), strings.NewReader(c.text), Options{}) })
		if err == nil || !strings.Contains(err.Error(), c.want) || used > 24<<20 {
			t.Errorf("%s: got %v, with %d bytes allocated", name, err, used)
		}
	}
}

func TestAChunkHoldsABoundedNumberOfBytes(t *testing.T) {
	for name, text := range map[string]string{
		"small headers":   strings.Repeat(`{"headers":{`+wiretest.Members(1000, `""`)+"}}\n", 160),
		"ignored columns": "kind,history\n" + strings.Repeat("a,"+strings.Repeat("x", 400<<10)+"\n", 40),
		"quoted commas":   "payload,kind\n\"" + strings.Repeat(",", 2*maxColumns) + "\",a\n",
	} {
		file, err := Open(t.Context(), strings.NewReader(text), Options{})
		if err != nil {
			t.Fatal(err)
		}
		before := liveBytes()
		err = file.eachChunk(0, func(chunk []delayqueue.Request) error {
			if held := liveBytes() - before; held > chunkBytes*3/2 {
				t.Errorf("%s: a chunk of %d tasks holds %d bytes", name, len(chunk), held)
			}
			runtime.KeepAlive(chunk)
			return io.EOF // the first chunk is enough
		})
		if !errors.Is(err, io.EOF) {
			t.Errorf("%s: got %v", name, err)
		}
		if err := file.Close(); err != nil {
			t.Error(err)
		}
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestOneIDOnEveryLineIsNotReadBackWhole(t *testing.T) {
	var ids idSet
	defer ids.Close()
	for line := range 10_000 {
		if err := ids.add(strings.Repeat("a", 200), line); err != nil {
			t.Fatal(err)
		}
	}
	var err error
	if used := wiretest.Allocated(func() { err = ids.repeats(new(InvalidError).add) }); err != nil || used > 1<<20 {
		t.Errorf("got %v, with %d bytes allocated", err, used)
	}
}
