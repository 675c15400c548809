// Package wiretest has the sample payloads for the tests of everything that carries one.
package wiretest

import "strings"

// Payloads returns, by name, valid JSON texts that would be refused or changed if they
// were decoded and encoded again.
func Payloads() map[string]string {
	return map[string]string{
		"long integer":          `{"n":` + strings.Repeat("9", 600) + `}`,
		"large exponent":        `1e999`,
		"spellings of numbers":  `[-0,1.10,1E+2,-1e-999,9007199254740993]`,
		"order and repeats":     `{"b":1,"a":2,"b":3}`,
		"white space":           "{ \"a\" :\t[1,\r\n  2]\n}",
		"escapes":               `["\u00e9\/\u0000\ud83d\ude00\\ud800"]`,
		"unescaped characters":  "[\"<b>&é\u2028\"]",
		"half a surrogate pair": `{"\udc00":"\ud800"}`,
		"deep nesting":          strings.Repeat("[", 9_000) + strings.Repeat("]", 9_000),
	}
}
