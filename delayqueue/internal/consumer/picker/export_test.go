package picker

// WindowSize is how many slots a window holds.
const WindowSize = windowSize

// Held returns how many slots the picker has in memory.
func (p *Picker) Held() (n int) {
	for _, w := range p.windows {
		n += w.slots.Len()
	}
	return n
}
