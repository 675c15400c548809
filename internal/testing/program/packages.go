package program

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// DependOnSources lists the folders of the product and its manual. Go reuses a test's result unless
// something that the test opened has changed, and cannot see what a command of the test reads.
//
// Go also ignores files outside the test's module, and judges that by the start of the path. So
// this path starts with the working folder, and is not cleaned.
func DependOnSources(repository string) {
	working, _ := os.Getwd() // without it, the result is only reused too often
	files := os.DirFS(working + string(filepath.Separator) + repository)
	for _, name := range []string{"README.md", "backend", "cmd", "delayqueue", "docs", "examples", "internal"} {
		_ = fs.WalkDir(files, name, func(string, fs.DirEntry, error) error { return nil })
	}
}

// BuildCommand builds the delayq command into a folder.
func BuildCommand(repository, dir string) error {
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, repository+"/cmd/delayq")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build delayq: %w\n%s", err, out)
	}
	return nil
}

// Packages compiles the library. It returns the paths of the packages that users can
// import, and an importer of them and of what they need.
func Packages(t testing.TB, repository string) (public []string, _ types.Importer) {
	t.Helper()
	DependOnSources(repository)
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.DepOnly}} {{.ImportPath}} {{.Export}}",
		"./backend/...", "./delayqueue/...", "testing/synctest")
	list.Dir, list.Stderr = repository, t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := make(map[string]string)
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		path := fields[1]
		if compiled[path] = fields[2]; fields[0] == "false" && strings.Contains(path, ".") && !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}
	return public, importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
}
