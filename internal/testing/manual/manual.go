// Package manual finds the code in the README and the docs, for tests to check.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Block is some fenced code.
type Block struct {
	// Place is its page and line.
	Place string
	Code  string
}

// Pages returns the path of each page, given that of the repository.
func Pages(repository string) []string {
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md")) // the pattern is well formed
	return append(pages, filepath.Join(repository, "README.md"))
}

// Blocks returns the code in a language, and fails the test if there is none.
func Blocks(t *testing.T, repository, language string) (blocks []Block) {
	t.Helper()
	fence := regexp.MustCompile("(?ms)^```" + language + "\r?\n(.*?)^```")
	for _, page := range Pages(repository) {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		text := string(data)
		for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
			line := strings.Count(text[:at[2]], "\n") + 1
			blocks = append(blocks, Block{Place: fmt.Sprintf("%s:%d", filepath.Base(page), line), Code: text[at[2]:at[3]]})
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s", language)
	}
	return blocks
}
