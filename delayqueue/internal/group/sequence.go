package group

// Sequences returns the positions of some requests, with those together that must be stored one after
// another. They share an ID, or an ordered group, whose consumer starts whichever task it sees first.
func (rs Rules) Sequences(count int, request func(i int) (id, group string)) (sequences [][]int) {
	// Each request points to an earlier one of its sequence, and the first to itself.
	earlier := make([]int, count)
	first := func(i int) int {
		for earlier[i] != i {
			i, earlier[i] = earlier[i], earlier[earlier[i]]
		}
		return i
	}
	join := func(i int, name string, seen map[string]int) {
		if other, ok := seen[name]; ok {
			a, b := first(i), first(other)
			earlier[max(a, b)] = min(a, b)
		}
		seen[name] = i
	}
	ids, groups := make(map[string]int), make(map[string]int)
	for i := range count {
		earlier[i] = i
		id, group := request(i)
		if id != "" {
			join(i, id, ids)
		}
		if rs.For(group).Ordered {
			join(i, group, groups)
		}
	}
	sequenceOf := make([]int, count)
	for i := range count {
		if first(i) == i {
			sequenceOf[i], sequences = len(sequences), append(sequences, nil)
		}
		n := sequenceOf[first(i)]
		sequences[n] = append(sequences[n], i)
	}
	return sequences
}
