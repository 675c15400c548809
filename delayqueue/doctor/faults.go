package doctor

// maxListed is the most faults that a check names one by one.
const maxListed = 10

// faultList collects the faults of a check that may find any number.
type faultList struct {
	topic  Topic
	level  Level
	count  int
	listed []Finding
}

func (f *faultList) add(remedy, format string, args ...any) {
	if f.count++; f.count <= maxListed {
		f.listed = append(f.listed, found(f.topic, format, args...).raise(f.level, remedy))
	}
}

// or returns the faults, or healthy if there are none.
func (f *faultList) or(healthy Finding) []Finding {
	if f.count == 0 {
		return []Finding{healthy}
	}
	return f.findings()
}

func (f *faultList) findings() []Finding {
	if f.count > maxListed {
		return append(f.listed, found(f.topic, "%d more faults", f.count-maxListed).raise(f.level, "Fix those above, and check again."))
	}
	return f.listed
}
