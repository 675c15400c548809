package history

import (
	"cmp"
	"slices"
	"sort"
)

// member is a consumer's key.
type member struct {
	id     string
	joined int64
	Value
}

// roll is the members from one revision on, oldest first.
type roll struct {
	from    int64
	members []member
}

// membership tells who the consumers were at any revision.
type membership struct {
	rolls    []roll
	restores restores
}

func newMembership(changes []*Change, restores restores) membership {
	m := membership{restores: restores}
	var keys []*Change
	var turns []int64
	for _, change := range changes {
		if change.Folder == "consumer" {
			keys, turns = append(keys, change), append(turns, change.Revision+1)
		}
	}
	for _, r := range restores {
		turns = append(turns, r.Resumed)
	}
	slices.Sort(turns)
	for _, from := range turns {
		r := roll{from: from}
		for _, key := range keys {
			if key.Revision < from && !restores.undid(key.Revision, from) {
				r.apply(key)
			}
		}
		slices.SortFunc(r.members, func(a, b member) int { return cmp.Or(cmp.Compare(a.joined, b.joined), cmp.Compare(a.id, b.id)) })
		m.rolls = append(m.rolls, r)
	}
	return m
}

func (r *roll) apply(key *Change) {
	switch i := r.index(key.ID); {
	case key.Deleted && i >= 0:
		r.members = slices.Delete(r.members, i, i+1)
	case key.Deleted:
	case i >= 0:
		r.members[i].Value = key.Value
	default:
		r.members = append(r.members, member{key.ID, key.Revision, key.Value})
	}
}

func (r *roll) index(id string) int {
	return slices.IndexFunc(r.members, func(m member) bool { return m.id == id })
}

// before returns the members as a revision found them.
func (m membership) before(revision int64) *roll {
	if i := sort.Search(len(m.rolls), func(i int) bool { return m.rolls[i].from > revision }); i > 0 {
		return &m.rolls[i-1]
	}
	return &roll{}
}

func (m membership) has(id string, revision int64) bool { return m.before(revision).index(id) >= 0 }

// mayClaim reports whether a consumer was the oldest that was not draining, or
// was one that asked for a share.
func (m membership) mayClaim(id string, revision int64) bool {
	r := m.before(revision)
	i := r.index(id)
	if i < 0 || r.members[i].Draining {
		return false
	}
	// A restore brings back the keys of consumers that the leader has seen leave.
	return r.members[i].Spread || m.restores.between(r.members[i].joined, revision) ||
		!slices.ContainsFunc(r.members[:i], func(older member) bool { return !older.Draining })
}
