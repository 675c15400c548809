//go:build unix

package e2e_test

import (
	"strings"
	"testing"
)

func TestOddIDsWorkUnchanged(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for _, id := range []string{"a:b", "a/b", "..", "a b", "50%", "订单-1", "-x", "$(id)"} {
		check := func(want string, args ...string) {
			t.Helper()
			if got := sh.run(args...); !strings.Contains("\n"+got, "\n"+want) {
				t.Errorf("%q printed %q, want a line that starts with %q", args, got, want)
			}
		}
		check(id+"\n", "enqueue", "--id", id, "--in", "1h")
		check(`{"id":"`+id+`",`, "get", "--json", "--", id)
		check(id+"  ", "list", "--state", "scheduled", "--id-prefix", id)
		check(id+" is cancelled", "cancel", "--", id)
		check(id+"\n", "enqueue", "--id", id)
		check(id+"\n", "consume", "--count", "1", "--", "printenv", "DELAYQ_ID")
	}
}
