package layout

// Feature names something that a consumer can do, and that those of the first release
// cannot. A [Member] lists its features, so that the others know what they can rely on.
type Feature string

// KeepsUnknown is the feature of keeping [Unknown] fields, and of running a task whose
// record has an unknown event.
const KeepsUnknown Feature = "keeps_unknown"

// Features returns the features of this release.
func Features() []Feature { return []Feature{KeepsUnknown} }
