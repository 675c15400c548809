package manual_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/manual"
)

// quotesExamples reports whether a block is on a page that takes all its Go from examples/.
// That code is compiled and run by the tests beside it.
func quotesExamples(block manual.Block) bool {
	page, _, _ := strings.Cut(block.Place, ":")
	return page == "tutorial.md" || page == "recipes.md"
}

func TestTheTutorialAndTheRecipesQuoteTheExamples(t *testing.T) {
	var sources []string
	for _, path := range exampleFiles(t, "*/*.go") {
		sources = append(sources, unindented(read(t, path)))
	}
	for _, block := range manual.Blocks(t, repository, "go") {
		code := unindented(block.Code)
		if quotesExamples(block) && !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, code) }) {
			t.Errorf("%s: no Go file in examples/ has these lines:\n%s", block.Place, block.Code)
		}
	}
}

// A reader builds the service by copying, so the page must leave nothing out.
func TestTheTutorialShowsTheWholeService(t *testing.T) {
	page := unindented(read(t, filepath.Join(repository, "docs", "tutorial.md")))
	for _, path := range exampleFiles(t, "tutorial/*.go") {
		if !strings.HasSuffix(path, "_test.go") && !strings.Contains(page, unindented(read(t, path))) {
			t.Errorf("tutorial.md does not show all of %s", path)
		}
	}
}

func exampleFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(repository, "examples", pattern))
	if len(paths) == 0 {
		t.Fatalf("no file in examples/ matches %s: %v", pattern, err)
	}
	return paths
}

// unindented starts and ends with a line feed, so that only whole lines match.
func unindented(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}
