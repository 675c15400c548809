// Package compat_test holds this release to what earlier ones promised: their API, and
// the data that they stored.
package compat_test

import (
	"fmt"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/promised"
)

func TestTheGoAPIIsAsPromised(t *testing.T) {
	t.Parallel()
	paths, importer := program.Packages(t, repository)
	var lines []string
	for _, path := range paths {
		pkg, err := importer.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		_, folder, _ := strings.Cut(path, "/delayq/")
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, folder+": "+line)
				}
			}
		}
	}
	promised.Check(t, "testdata/api.txt", lines)
}

// describe returns lines that a compatible change leaves as they are. So a struct has one
// for each field, and an interface, which cannot grow, has one for all its methods.
func describe(object types.Object) []string {
	line := declaration(object, object.Pkg())
	if constant, ok := object.(*types.Const); ok {
		return []string{line + " = " + constant.Val().ExactString()}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{line}
	}

	head, lines := "type "+object.Name(), []string{line}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = []string{head + " struct"}
		for _, line := range describeFields(fields, object.Pkg()) {
			lines = append(lines, head+", "+line)
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, head+", "+declaration(method.Obj(), object.Pkg()))
		}
	}
	return lines
}

func describeFields(fields *types.Struct, home *types.Package) (lines []string) {
	open := true
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !field.Exported() {
			open = false
			continue
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s", declaration(field, home), fields.Tag(i))))
		if field.Embedded() {
			lines = append(lines, "embeds "+field.Name())
		}
	}
	if open && types.Comparable(fields) {
		lines = append(lines, "comparable")
	}
	return lines
}

// parameterName matches the name of a parameter or a result, which no caller depends on.
var parameterName = regexp.MustCompile(`(\(|, )[\w#]+ `)

func declaration(object types.Object, home *types.Package) string {
	return parameterName.ReplaceAllString(types.ObjectString(object, func(other *types.Package) string {
		if other == home {
			return ""
		}
		return other.Name()
	}), "$1")
}
