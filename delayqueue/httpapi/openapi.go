package httpapi

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// config says how requests are read, and how the API describes itself.
func config() huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[delayqueue.Task](), reflect.TypeFor[wire.Task[delayqueue.Attempt]]())
	schemas.RegisterTypeAlias(reflect.TypeFor[delayqueue.ScheduleInfo](), reflect.TypeFor[wire.Schedule[delayqueue.Task, delayqueue.Skip]]())
	schemas.RegisterTypeAlias(reflect.TypeFor[delayqueue.Delivery](), reflect.TypeFor[wire.Delivery[delayqueue.Attempt]]())
	schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[problem]())
	schemas.RegisterTypeAlias(reflect.TypeFor[encodedTask](), reflect.TypeFor[taskjson.NewTask]())
	schemas.RegisterTypeAlias(reflect.TypeFor[encodedSchedule](), reflect.TypeFor[namedSchedule]())
	format := huma.Format{Marshal: marshal, Unmarshal: json.Unmarshal}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "delayq", Version: "1", Description: "A distributed delay queue. Responses may gain fields, and enums may gain values."},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"token": {}}, {}},
		},
		Formats:                      map[string]huma.Format{"application/json": format, "json": format},
		RejectUnknownQueryParameters: true,
		Transformers:                 []huma.Transformer{rewordRefusal, noteRefusal},
	}
}

// addDescription serves the OpenAPI document, once every operation has been added.
func (h *Handler) addDescription() error {
	api := h.api.OpenAPI()
	letResponsesGrow(api)
	letListsRepeat(api)
	defer showEnums(api)()
	document, err := json.MarshalIndent(api, "", "  ")
	if err != nil {
		return err
	}
	h.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document)
	})
	return nil
}

// letResponsesGrow keeps generated clients from refusing a field that is added
// later. No request shares a schema with a response.
func letResponsesGrow(api *huma.OpenAPI) {
	var open func(*huma.Schema)
	open = func(s *huma.Schema) {
		if s != nil && s.Ref != "" {
			s = api.Components.Schemas.SchemaFromRef(s.Ref)
		}
		if s == nil {
			return
		}
		if s.AdditionalProperties == false {
			s.AdditionalProperties = nil
		}
		open(s.Items)
		for _, property := range s.Properties {
			open(property)
		}
	}
	for _, op := range operationsOf(api) {
		for _, response := range op.Responses {
			for _, content := range response.Content {
				open(content.Schema)
			}
		}
	}
}

// letListsRepeat says that a list may be sent as a repeated parameter, which [checkQuery] accepts.
func letListsRepeat(api *huma.OpenAPI) {
	for _, parameter := range queryParameters(api) {
		if parameter.Schema.Type == huma.TypeArray {
			parameter.Explode = new(true) // the old pointer is to the router's own setting, which stays
		}
	}
}

func operationsOf(api *huma.OpenAPI) (all []*huma.Operation) {
	for _, path := range api.Paths {
		all = append(all, path.Get, path.Post, path.Put, path.Patch, path.Delete)
	}
	return slices.DeleteFunc(all, func(op *huma.Operation) bool { return op == nil })
}

func queryParameters(api *huma.OpenAPI) (all []*huma.Param) {
	for _, op := range operationsOf(api) {
		all = append(all, op.Parameters...)
	}
	return slices.DeleteFunc(all, func(p *huma.Param) bool { return p.In != "query" })
}

// schemaName leaves out a type's parameters.
func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if name, _, generic := strings.Cut(t.Name(), "["); generic {
		return name
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func responseWriter(ctx huma.Context) http.ResponseWriter {
	_, w := humago.Unwrap(ctx)
	return w
}
