package schedulefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

// maxLinesAndCommas stands in for a limit on values, which cannot be counted before they are
// parsed. Each takes about 200 bytes of memory, however short it is.
const maxLinesAndCommas = 3_000_000

const (
	adviceOnShape = `put the schedules in one list under the key "schedules", as 'delayq schedule list --yaml' does`
	nameKey       = "name"
)

// properties are the fields of an entry, apart from its name.
var properties = taskjson.Properties[taskjson.NewSchedule]()

// readDocument reads YAML or JSON.
func (r *reader) readDocument(text string) {
	root, err := parseDocument(text)
	switch {
	case err != nil:
		r.refuse(0, "", err)
	case root == nil:
	case root.Kind == yaml.ScalarNode:
		r.refuse(root.Line, "", errors.New(`the file is neither YAML with a list under "schedules:", nor a crontab, whose lines start with a time or NAME=value`))
	case root.Kind == yaml.SequenceNode:
		r.refuse(root.Line, "", errors.New("the file is a bare list; "+adviceOnShape))
	default:
		r.readTop(root)
	}
}

func parseDocument(text string) (*yaml.Node, error) {
	if strings.Count(text, "\n")+strings.Count(text, ",") > maxLinesAndCommas {
		return nil, fmt.Errorf("the file is over the limit of %d lines and commas together; split it into several sets", maxLinesAndCommas)
	}
	if bare := withoutComments(text); jsonStart.MatchString(bare) {
		return parseJSON(bare)
	}
	return parseYAML(text)
}

func (r *reader) readTop(root *yaml.Node) {
	top, err := members(root)
	if err != nil {
		r.refuse(root.Line, "", err)
	}
	if !hasKey(top, "schedules") && hasKey(top, "expr") {
		r.refuse(root.Line, "", errors.New("this is a single schedule; "+adviceOnShape))
		return
	}
	for _, m := range top {
		if err := r.readTopMember(m); err != nil {
			r.refuse(m.line, "", err)
		}
	}
	if !hasKey(top, "schedules") {
		r.refuse(root.Line, "", errors.New(`the file has no "schedules"; write schedules: [] for an empty list`))
	}
}

func hasKey(list []member, key string) bool {
	return slices.ContainsFunc(list, func(m member) bool { return m.key == key })
}

func (r *reader) readTopMember(m member) error {
	switch {
	case m.key == "schedules":
		return r.readList(m.value)
	case m.key == "set":
		if m.value.Kind != yaml.ScalarNode || isNull(m.value) || m.value.Value == "" {
			return errors.New("set: write a name, or leave it out")
		}
		r.file.Set.Name = cmp.Or(r.options.Set, m.value.Value)
		return delayqueue.ScheduleSet{Name: m.value.Value}.Validate()
	case m.key == "version":
		version, err := strconv.ParseInt(m.value.Value, 10, 64)
		if err != nil || version < 0 {
			return errors.New("version: write a whole number, 0 or more")
		}
		r.file.Set.Version = version
		return nil
	case strings.HasPrefix(m.key, "x-"):
		return nil
	default:
		return fmt.Errorf(`unknown field %.40q; the top of the file has schedules, set and version, and keys that start with "x-" to hold anchors`, m.key)
	}
}

func (r *reader) readList(list *yaml.Node) error {
	switch {
	case isNull(list):
		return nil
	case list.Kind != yaml.SequenceNode:
		return errors.New(`schedules: write a list, in which each entry starts as "- name: report" does`)
	case len(list.Content) > delayqueue.MaxSetSchedules:
		return &LineError{Line: list.Content[delayqueue.MaxSetSchedules].Line, Err: errTooMany}
	}
	for _, n := range list.Content {
		if r.invalid.More {
			break
		}
		if n.Kind != yaml.MappingNode {
			r.refuse(n.Line, "", errors.New("an entry of the list must have fields, such as name and expr"))
			continue
		}
		r.add(r.readEntry(n))
	}
	return nil
}

// readEntry reports the fields that are unknown or of the wrong type, and returns the others.
func (r *reader) readEntry(n *yaml.Node) entry {
	list, err := members(n)
	e := entry{line: n.Line, lines: map[string]int{}}
	if i := slices.IndexFunc(list, func(m member) bool { return m.key == nameKey }); i >= 0 && !isNull(list[i].value) {
		e.name, e.lines[nameKey] = list[i].value.Value, list[i].line
	}
	if err != nil {
		r.refuse(n.Line, e.name, err)
	}
	for _, m := range list {
		i := slices.IndexFunc(properties, func(p taskjson.Property) bool { return p.Key == m.key })
		switch {
		case m.key == nameKey:
		case i < 0:
			r.refuse(m.line, e.name, unknownField(m.key))
		case !isNull(m.value):
			e.lines[m.key] = m.line
			if err := setField(&e.fields, properties[i], m.value); err != nil {
				r.refuse(m.line, e.name, err)
			}
		}
	}
	return e
}

func unknownField(key string) error {
	keys := []string{nameKey}
	for _, p := range properties {
		keys = append(keys, p.Key)
	}
	return fmt.Errorf("unknown field %.40q; the fields are %s", key, strings.Join(keys, ", "))
}

// setField reads a value by the rules of the HTTP API. But YAML needs no quotes around text, so where
// text belongs, a number or a date stands for what is written.
func setField(fields *taskjson.NewSchedule, p taskjson.Property, n *yaml.Node) error {
	kind := p.Type.Kind()
	isText := n.Kind == yaml.ScalarNode && kind != reflect.Int && kind != reflect.Bool
	value, err := toJSON(n, isText || kind == reflect.Map)
	if err != nil {
		return err
	}
	if err := p.Check(value); err != nil {
		return taskjson.Invalid(p.Key, err)
	}
	return json.Unmarshal(value, fieldOf(fields, p).Addr().Interface())
}

func fieldOf(fields *taskjson.NewSchedule, p taskjson.Property) reflect.Value {
	return reflect.ValueOf(fields).Elem().FieldByIndex(p.Index)
}
