package server

import (
	"regexp"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/manual"
)

// DocumentedRedisConfig returns the lines of redis.conf on a page of the manual, with
// "secret" for each password.
func DocumentedRedisConfig(t *testing.T, repository, page string) string {
	t.Helper()
	for _, block := range manual.Blocks(t, repository, "conf") {
		if strings.HasPrefix(block.Place, page+":") {
			return regexp.MustCompile(`>\w+`).ReplaceAllString(block.Code, ">secret")
		}
	}
	t.Fatalf("%s has no configuration", page)
	return ""
}
