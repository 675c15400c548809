package main

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
)

// The linker sets these in a build that Go cannot describe, such as a release's archives.
var release, commit string

// build is what version prints.
type build struct {
	Version string `json:"version"`
	// Commit is a git hash, or its first 12 digits, or empty if the build does not tell.
	Commit string `json:"commit"`
	// Modified says that the sources differed from that commit.
	Modified bool   `json:"modified"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	return describeBuild(release, commit, info)
}

// pseudoVersion finds the commit in the version that Go gives one with no tag.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(?:\+|$)`)

// describeBuild prefers what the linker has set, then what git told Go, and then the module's version.
func describeBuild(release, commit string, info *debug.BuildInfo) build {
	b := build{Version: cmp.Or(release, info.Main.Version), Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = cmp.Or(b.Commit, setting.Value)
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	if match := pseudoVersion.FindStringSubmatch(info.Main.Version); match != nil {
		b.Commit = cmp.Or(b.Commit, match[1])
	}
	return b
}

func (b build) String() string {
	source := ""
	if b.Commit != "" {
		source = fmt.Sprintf(", commit %.12s", b.Commit)
	}
	if b.Modified {
		source += " with changes"
	}
	return fmt.Sprintf("%s (%s, %s%s)", b.Version, b.Go, b.Platform, source)
}

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version and commit of delayq",
		Example: "  delayq version --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b := thisBuild()
			return a.printer(cmd).Print(b, output.Row{"delayq " + b.String()})
		},
	}
}
