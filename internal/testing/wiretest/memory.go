package wiretest

import (
	"runtime"
	"strconv"
	"strings"
)

// Allocated returns how many bytes the process allocates while f runs. A test that calls
// it must not be parallel.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Members returns the members of an object, with short names that all differ and one value.
func Members(count int, value string) string {
	members := make([]string, count)
	for i := range members {
		members[i] = `"` + strconv.FormatInt(int64(i), 36) + `":` + value
	}
	return strings.Join(members, ",")
}
