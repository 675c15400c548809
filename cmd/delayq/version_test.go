package main

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestTheCommitIsFoundInEachKindOfBuild(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	fromGit := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.modified", Value: modified}}
	}
	for name, c := range map[string]struct {
		linked, version string
		settings        []debug.BuildSetting
		commit, ending  string
	}{
		"an archive":           {hash, "(devel)", nil, hash, ", commit 0123456789ab)"},
		"a clone":              {"", "v1.0.0", fromGit("false"), hash, ", commit 0123456789ab)"},
		"a changed clone":      {"", "v1.0.0+dirty", fromGit("true"), hash, ", commit 0123456789ab with changes)"},
		"a commit with no tag": {"", "v0.0.0-20260102030405-0123456789ab", nil, hash[:12], ", commit 0123456789ab)"},
		"a commit after a tag": {"", "v1.0.1-0.20260102030405-0123456789ab", nil, hash[:12], ", commit 0123456789ab)"},
		"a tag from a proxy":   {"", "v1.0.0", nil, "", thisBuild().Platform + ")"},
	} {
		got := describeBuild("", c.linked, &debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings})
		if got.Commit != c.commit || !strings.HasSuffix(got.String(), c.ending) {
			t.Errorf("%s: got %q with the commit %q", name, got, got.Commit)
		}
	}
}
