package when

import (
	"strings"
	"time"
)

// Offset is [Duration] with an optional sign, as in "-2h" or "+1d".
func Offset(text string) (time.Duration, error) {
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		d, err := Duration(rest)
		return -d, err
	}
	return Duration(strings.TrimPrefix(text, "+"))
}
