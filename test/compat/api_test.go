// Package compat_test holds this release to what earlier ones promised: their API, and
// the data that they stored.
package compat_test

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"github.com/delayq/delayq/test/program"
	"github.com/delayq/delayq/test/promised"
)

func TestTheGoAPIIsAsPromised(t *testing.T) {
	t.Parallel()
	paths, importer := program.Packages(t, "../..")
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
	short := func(other *types.Package) string {
		if other == object.Pkg() {
			return ""
		}
		return other.Name()
	}
	line := types.ObjectString(object, short)
	if constant, ok := object.(*types.Const); ok {
		return []string{line + " = " + constant.Val().ExactString()}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{line}
	}

	name, lines := object.Name(), []string{line}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = []string{"type " + name + " struct"}
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("type %s, %s %s", name, types.ObjectString(field, short), fields.Tag(i))))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, "type "+name+", "+types.ObjectString(method.Obj(), short))
		}
	}
	return lines
}
