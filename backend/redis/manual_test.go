package redis_test

import (
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/server"
)

// minimal is the user of the first release's manual, who must keep working.
const minimal = " on >secret ~{delayq}:* +@hash +@sortedset +@stream +eval +evalsha +type +time +info +select +cluster|slots"

// documentedConfig returns the manual's redis.conf, with "secret" for each password.
func documentedConfig(t *testing.T) string {
	t.Helper()
	return server.DocumentedRedisConfig(t, "../..", "redis.md")
}

// documented returns the rules of the manual's user.
func documented(t *testing.T) string {
	t.Helper()
	_, rest, _ := strings.Cut(documentedConfig(t), "user delayq")
	rules, _, _ := strings.Cut(rest, "\n")
	return rules
}
