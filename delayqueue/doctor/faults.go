package doctor

// maxListed is the most faults that a check names one by one.
const maxListed = 10

// faultList collects the failures of a check that may find any number.
type faultList struct {
	topic  Topic
	count  int
	listed []Finding
}

func (f *faultList) add(remedy, format string, args ...any) {
	if f.count++; f.count <= maxListed {
		f.listed = append(f.listed, found(f.topic, format, args...).raise(LevelFailure, remedy))
	}
}

// or returns the failures, or healthy if there are none.
func (f *faultList) or(healthy Finding) []Finding {
	switch {
	case f.count == 0:
		return []Finding{healthy}
	case f.count > maxListed:
		return append(f.listed, found(f.topic, "%d more faults", f.count-maxListed).raise(LevelFailure, "Mend those above, and check again."))
	default:
		return f.listed
	}
}
