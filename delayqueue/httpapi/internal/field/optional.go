package field

import (
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

// OptionalInt is a number for which zero differs from no value, in a query or in a body. A
// pointer would do, but the router takes none in a query.
type OptionalInt struct {
	value int
	given bool
}

// Pointer is nil if the request has no value.
func (o *OptionalInt) Pointer() *int {
	if !o.given {
		return nil
	}
	return new(o.value)
}

// Schema implements [huma.SchemaProvider].
func (*OptionalInt) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Format: "int64"}
}

// Receiver implements [huma.ParamWrapper].
func (o *OptionalInt) Receiver() reflect.Value { return reflect.ValueOf(&o.value).Elem() }

// OnParamSet implements [huma.ParamReactor].
func (o *OptionalInt) OnParamSet(given bool, _ any) { o.given = given }

// UnmarshalJSON reads a number.
func (o *OptionalInt) UnmarshalJSON(text []byte) error {
	o.given = true
	return json.Unmarshal(text, &o.value)
}
