// Package field has the groups of fields that several requests share. They are
// here because the router reads an embedded struct only if it is exported.
package field

import "cmp"

// Filter selects tasks, in a query or in a body. In a body an empty value is refused,
// since it would widen the selection.
type Filter struct {
	State    string      `query:"state" json:"state,omitempty" minLength:"1" doc:"scheduled, ready, running, done, cancelled or dead"`
	Kind     string      `query:"kind" json:"kind,omitempty" minLength:"1"`
	IDPrefix string      `query:"id_prefix" json:"id_prefix,omitempty" minLength:"1"`
	Group    string      `query:"group" json:"group,omitempty" minLength:"1" doc:"A group's name, or a prefix that ends in *"`
	Priority OptionalInt `query:"priority" json:"priority,omitzero" doc:"From -100 to 100"`
	Since    string      `query:"since" json:"since,omitempty" minLength:"1" doc:"Due at or after a time, or a duration ago"`
	Until    string      `query:"until" json:"until,omitempty" minLength:"1" doc:"Due before a time, or a duration ago"`
	Error    string      `query:"error" json:"error,omitempty" minLength:"1" doc:"A part of the last error, or of its pattern"`
}

// Rule names the rule of a request. The pattern is in the query, because browsers and proxies
// rewrite a path that has ".." or slashes in it, even encoded.
type Rule struct {
	Pattern string `query:"pattern" required:"true" example:"tenant:*" doc:"A group's name, or a prefix that ends in *"`
}

// Condition is the revision that a request's task must have. It is zero only if the request has none.
type Condition struct {
	IfRevision int64 `query:"if_revision" minimum:"1" doc:"Refuse with 409 and the code changed unless the task still has this revision"`
}

// Trace is a request's W3C trace context.
type Trace struct {
	Parent string `header:"traceparent" doc:"Copied to the task's headers"`
	State  string `header:"tracestate" doc:"Copied to the task's headers"`
}

// Task names the task of a request.
type Task struct {
	InPath  string `path:"id" doc:"Percent-encoded"`
	InQuery string `query:"exact_id" doc:"The ID, if the path has - in its place. It is for the IDs . and .., which browsers drop from a path"`
}

// ID returns the task's ID.
func (t Task) ID() string {
	if t.InPath != "-" {
		return t.InPath
	}
	return cmp.Or(t.InQuery, t.InPath)
}
