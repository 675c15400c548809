package layout

import (
	"regexp"
	"strings"

	"github.com/delayq/delayq/backend"
)

// Format names this stored format, and the folder under a prefix that holds it.
const Format = "v1"

// formatFolder does not match the keys of a longer prefix, as /delayq/v2 is to /delayq.
var formatFolder = regexp.MustCompile(`^(v\d+)/(?:q|lock)/`)

// LaterFormats returns a range that has the folders of all later formats.
func LaterFormats(prefix string) backend.Range {
	return backend.Range{Start: backend.Prefix(prefix + "/" + Format + "/").End, End: backend.Prefix(prefix + "/v9").End}
}

// FormatOf returns the format of a key under a prefix, or false if it is not delayq's.
func FormatOf(prefix, key string) (string, bool) {
	match := formatFolder.FindStringSubmatch(strings.TrimPrefix(key, prefix+"/"))
	if match == nil {
		return "", false
	}
	return match[1], true
}

// NextInFormat returns the first key that could be delayq's after one of [LaterFormats]
// that is not.
func NextInFormat(prefix, key string) string {
	rest := strings.TrimLeft(strings.TrimPrefix(key, prefix+"/v"), "0123456789")
	folder := strings.TrimSuffix(key, rest)
	for _, next := range []string{"/lock/", "/q/", "0"} {
		if rest < next {
			return folder + next
		}
	}
	return backend.Prefix(folder).End
}
