// Package manual_test checks the code and the links in the README and the docs.
package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/manual"
	"github.com/delayq/delayq/internal/testing/program"
)

const repository = "../.."

// Each block that is not from examples/ is compiled as the body of a function, beside testdata/scope.go.txt.
func TestGoInTheManualCompiles(t *testing.T) {
	source := read(t, "testdata/scope.go.txt")
	for _, block := range slices.DeleteFunc(manual.Blocks(t, repository, "go"), quotesExamples) {
		source += "func _() error {\n//line " + block.Place + "\n" + block.Code + "return nil\n}\n"
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "scope.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	_, importer := program.Packages(t, repository)
	config := types.Config{Importer: importer, Error: func(err error) {
		if !strings.Contains(err.Error(), "declared and not used") {
			t.Error(err)
		}
	}}
	_, _ = config.Check("manual", files, []*ast.File{file}, nil) // Error has had each
}

func TestLinksLeadSomewhere(t *testing.T) {
	program.DependOnSources(repository)
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	goBlock := regexp.MustCompile("(?ms)^```go\r?\n.*?^```") // a generic call, f[T](x), looks like a link
	for _, page := range manual.Pages(repository) {
		for _, match := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.Contains(anchors(read(t, target)), match[2]) {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}

func anchors(text string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
