package layout

// Feature names something that a consumer can do, and that those of release 1 cannot. A [Member] lists its
// features, so that the others know what they can rely on.
type Feature string

// KeepsUnknown is the feature of keeping [Unknown] fields, and of running a task whose
// record has an unknown event.
const KeepsUnknown Feature = "keeps_unknown"

// TrimsRetention is the feature of holding the whole queue to its cap of finished tasks
// while leading, and of keeping its records small while the store is short of space.
const TrimsRetention Feature = "trims_retention"

// AnswersProbes is the feature of deleting the Probe key while leading, and of joining
// again after being marked as draining.
const AnswersProbes Feature = "answers_probes"

// KeepsGroups is the feature of keeping to the rules of groups, and to priorities.
const KeepsGroups Feature = "groups"

// KeepsCheckpoints is the feature of carrying a claim's checkpoint to the record, and of
// giving it to the next attempt.
const KeepsCheckpoints Feature = "checkpoints"

// ExtendsSchedules is the feature of ticking extended schedules while leading, and of
// applying jitter.
const ExtendsSchedules Feature = "extended_schedules"

// Features returns the features of this release.
func Features() []Feature {
	return []Feature{AnswersProbes, KeepsCheckpoints, ExtendsSchedules, KeepsGroups, KeepsUnknown, TrimsRetention}
}
