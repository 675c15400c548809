package picker

// WindowSize is how many index entries a window holds.
const WindowSize = windowSize

// Held returns how many index entries the picker has in memory.
func (p *Picker) Held() (n int) {
	for _, w := range p.windows {
		n += w.indexEntries.Len()
	}
	return n
}

// MaxGroups is how many groups a picker holds while none of them is at work.
const MaxGroups = int(sources)*groupsPerSource + 1

// Groups returns how many groups the picker has in memory.
func (t *Tasks) Groups() int { return len(t.groups.byName) }
