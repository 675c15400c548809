package httpapi

import (
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
)

// enum is the values that some fields and parameters have.
type enum struct {
	// places has SCHEMA.PROPERTY for a field, and ?NAME for a parameter of any route.
	places string
	values []any
	// open says that the document names the values, and still allows any string.
	open bool
}

func enumOf[T ~string](places string, values ...T) enum {
	e := enum{places: places}
	for _, value := range values {
		e.values = append(e.values, string(value))
	}
	return e
}

// openEnumOf is for inputs that release 1 described as any string. To narrow them would break
// the programs that use a client which is generated from the document.
func openEnumOf[T ~string](places string, values ...T) enum {
	e := enumOf(places, values...)
	e.open = true
	return e
}

var states = []delayqueue.State{
	delayqueue.StateScheduled, delayqueue.StateReady, delayqueue.StateRunning, delayqueue.StateDone, delayqueue.StateCancelled, delayqueue.StateDead,
}

// enums are only for the OpenAPI document. The queue checks these values itself: it takes an empty
// one for the default, and its errors give the choices.
var enums = []enum{
	enumOf("Task.state Delivery.state", states...),
	openEnumOf("BulkRequest.state ?state", states...),
	enumOf("Task.reason Delivery.reason GroupInfo.reason",
		delayqueue.ReasonNotDue, delayqueue.ReasonBackingOff, delayqueue.ReasonSnoozed, delayqueue.ReasonNoHandler, delayqueue.ReasonPaused,
		delayqueue.ReasonGroupPaused, delayqueue.ReasonGroupOrder, delayqueue.ReasonGroupConcurrency, delayqueue.ReasonGroupRate,
		delayqueue.ReasonNoConsumer, delayqueue.ReasonConsumerFull, delayqueue.ReasonInLine),
	enumOf("Attempt.outcome",
		delayqueue.OutcomeSucceeded, delayqueue.OutcomeFailed, delayqueue.OutcomeSnoozed, delayqueue.OutcomeReleased,
		delayqueue.OutcomeLost, delayqueue.OutcomeAborted, delayqueue.OutcomeExpired),
	enumOf("Event.type ?type",
		delayqueue.EventEnqueued, delayqueue.EventReplaced, delayqueue.EventRescheduled, delayqueue.EventDue, delayqueue.EventStarted,
		delayqueue.EventRetrying, delayqueue.EventSnoozed, delayqueue.EventReleased, delayqueue.EventDone, delayqueue.EventDead,
		delayqueue.EventCancelled, delayqueue.EventPurged, delayqueue.EventGap),
	enumOf("ConsumerInfo.status", delayqueue.StatusLeader, delayqueue.StatusStandby, delayqueue.StatusDisconnected, delayqueue.StatusDraining),
	enumOf("Schedule.dialect NewSchedule.dialect NamedSchedule.dialect", cron.Vixie, cron.Robfig, cron.Quartz, cron.AWS),
	openEnumOf("NewSchedule.missed NamedSchedule.missed", delayqueue.MissedOnce, delayqueue.MissedEach, delayqueue.MissedSkip),
	openEnumOf("NewSchedule.overlap NamedSchedule.overlap", delayqueue.OverlapSkip, delayqueue.OverlapWait, delayqueue.OverlapAllow),
	// A damaged schedule is listed with empty policies.
	enumOf("Schedule.missed", delayqueue.MissedOnce, delayqueue.MissedEach, delayqueue.MissedSkip, ""),
	enumOf("Schedule.overlap", delayqueue.OverlapSkip, delayqueue.OverlapWait, delayqueue.OverlapAllow, ""),
	enumOf("Schedule.overdue_reason", delayqueue.OverdueNoConsumer, delayqueue.OverdueOldLeader, delayqueue.OverdueOverlap),
	enumOf("Skip.reason", delayqueue.SkipMissed, delayqueue.SkipOverlap, delayqueue.SkipPaused),
	enumOf("AppliedSchedule.action", delayqueue.ApplyAdded, delayqueue.ApplyChanged, delayqueue.ApplyUnchanged, delayqueue.ApplyPruned, delayqueue.ApplyKept),
	enumOf("Access.rights", allRights...),
}

// showEnums puts [enums] in the API's schemas until hide is called. Requests are checked against
// the same schemas, so that must happen before the first request.
func showEnums(api *huma.OpenAPI) (hide func()) {
	var shown []*huma.Schema
	for _, e := range enums {
		for place := range strings.FieldsSeq(e.places) {
			for _, schema := range schemasAt(api, place) {
				if schema.Items != nil {
					schema = schema.Items
				}
				if e.open {
					schema.AnyOf, shown = []*huma.Schema{{Type: huma.TypeString, Enum: e.values}, {Type: huma.TypeString}}, append(shown, schema)
				} else if schema.Enum == nil {
					schema.Enum, shown = e.values, append(shown, schema)
				}
			}
		}
	}
	return func() {
		for _, schema := range shown {
			schema.Enum, schema.AnyOf = nil, nil
		}
	}
}

func schemasAt(api *huma.OpenAPI, place string) (found []*huma.Schema) {
	if name, isParameter := strings.CutPrefix(place, "?"); isParameter {
		for _, parameter := range queryParameters(api) {
			if parameter.Name == name {
				found = append(found, parameter.Schema)
			}
		}
	} else if name, property, _ := strings.Cut(place, "."); api.Components.Schemas.Map()[name] != nil {
		found = append(found, api.Components.Schemas.Map()[name].Properties[property])
	}
	if len(found) == 0 || found[0] == nil {
		panic(fmt.Sprintf("httpapi: an enum is for %s, which the API does not have", place))
	}
	return found
}
