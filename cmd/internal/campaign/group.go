package campaign

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A team is the instances of one AFL campaign.
type team struct {
	dir     *folder // the output folder
	members []teammate
}

type teammate struct {
	*instance
	name string
}

// inSyncFolder reports whether the instance was started to sync with those
// beside it. AFL++ runs an unnamed instance as "-S default".
func (in *instance) inSyncFolder() bool {
	return !in.bare && in.dir.name == cmp.Or(in.syncName(), "default")
}

// unrecorded reports whether the instance has lost afl-fuzz's command line,
// which would say whether it synced.
func (in *instance) unrecorded() bool { return !in.bare && len(in.options) == 0 }

// looksMain reports whether such an instance seems to lead those beside it.
func (in *instance) looksMain() bool {
	return in.unrecorded() && (in.mainNode || in.dir.name == "main" || in.dir.name == "master")
}

// formTeams groups instances into campaigns.
func formTeams(instances []*instance) []*team {
	type seat struct{ parent, name string }
	parents := make([]string, len(instances))
	present, sources, mains := map[seat]bool{}, map[seat]bool{}, map[string]int{}
	for i, in := range instances {
		if up := in.dir.up(); up != nil {
			parents[i] = up.key()
			present[seat{parents[i], in.dir.name}] = true
			if in.looksMain() {
				mains[parents[i]]++
			}
			for _, peer := range in.peers {
				sources[seat{parents[i], peer}] = true
			}
		}
	}

	var teams []*team
	byParent := map[string]*team{}
	for i, in := range instances {
		parent := parents[i]
		syncs := in.inSyncFolder() || in.unrecorded() && mains[parent] == 1 || sources[seat{parent, in.dir.name}] ||
			slices.ContainsFunc(in.peers, func(peer string) bool { return present[seat{parent, peer}] })
		if parent == "" || !syncs {
			name := in.syncName()
			if name == "" && len(in.peers) > 0 && !in.bare {
				name = in.dir.name // its peers know it by that
			}
			teams = append(teams, &team{in.dir, []teammate{{in, name}}})
			continue
		}
		if byParent[parent] == nil {
			byParent[parent] = &team{dir: in.dir.up()}
			teams = append(teams, byParent[parent])
		}
		t := byParent[parent]
		t.members = append(t.members, teammate{in, in.dir.name})
	}
	return reunite(joinMirrors(teams))
}

// joinMirrors joins the sync folders of a campaign on several machines, each
// of which holds its own instances and older copies of the others'.
func joinMirrors(teams []*team) []*team {
	type origin struct {
		instance string
		mark     uint64 // of its first find
	}
	holders := map[origin]*team{}
	for _, t := range teams {
		if len(t.members) < 2 {
			continue
		}
		holder := t
		var origins []origin
		for _, m := range t.members {
			if i := slices.IndexFunc(m.entries, func(e Entry) bool { return e.Mark != 0 }); i >= 0 {
				origins = append(origins, origin{m.name, m.entries[i].Mark})
			}
		}
		for _, o := range origins {
			if other := holders[o]; other != nil && other.absorb(t) {
				holder = other
				break
			}
		}
		for _, o := range origins {
			holders[o] = holder
		}
	}
	return teams
}

// absorb takes over other's instances, keeping the fuller of two copies. It
// does nothing and reports false if two of one name have grown apart.
func (t *team) absorb(other *team) bool {
	for _, m := range other.members {
		if ours := t.member(m.name); ours != nil && !ours.includes(m.instance) && !m.includes(ours) {
			return false
		}
	}
	for _, m := range other.members {
		i := slices.IndexFunc(t.members, func(ours teammate) bool { return ours.name == m.name })
		if i < 0 {
			t.members = append(t.members, m)
			continue
		}
		if kept := t.members[i]; !kept.includes(m.instance) || m.includes(kept.instance) && len(m.entries) > len(kept.entries) {
			t.members[i], m = m, kept
		}
		t.members[i].uninvited = t.members[i].uninvited && m.uninvited
		t.members[i].skip(m.dir.path, "a copy of an instance that is read elsewhere")
	}
	other.members = nil
	return true
}

// includes reports whether in has all of other's finds, crashes and hangs.
func (in *instance) includes(other *instance) bool {
	marks := map[uint64]bool{0: true}
	for _, e := range in.entries {
		marks[e.Mark] = true
	}
	return !slices.ContainsFunc(other.entries, func(e Entry) bool { return !marks[e.Mark] })
}

// reunite joins teams that were parted, as when each instance comes in its own
// archive. Every campaign has a "main", so names are not enough: one team must
// hold an input that it imported from the other.
func reunite(teams []*team) []*team {
	for _, t := range teams {
		for i := 0; i < len(t.members); i++ { // members grows
			for _, peer := range t.members[i].peers {
				if t.member(peer) != nil {
					continue
				}
				for _, other := range teams {
					source := other.member(peer)
					if source != nil && !t.sharesName(other) && t.members[i].imported(peer, source) {
						t.members, other.members = append(t.members, other.members...), nil
						break
					}
				}
			}
		}
	}
	return slices.DeleteFunc(teams, func(t *team) bool { return len(t.members) == 0 })
}

func (t *team) member(name string) *instance {
	for _, m := range t.members {
		if cmp.Or(m.name, m.dir.name) == name {
			return m.instance
		}
	}
	return nil
}

func (t *team) sharesName(other *team) bool {
	return slices.ContainsFunc(other.members, func(m teammate) bool { return t.member(cmp.Or(m.name, m.dir.name)) != nil })
}

// imported reports whether one of in's imports from peer is a find of source.
func (in *instance) imported(peer string, source *instance) bool {
	finds := map[uint32]*Entry{}
	for i := range source.entries {
		if e := &source.entries[i]; e.Kind == Find {
			finds[e.QueueID] = e
		}
	}
	for _, e := range in.entries {
		find := finds[e.PeerID]
		if e.Peer != peer || find == nil || find.Size != e.Size {
			continue
		}
		// A file that cannot be read is no evidence, and is reported later.
		ours, err := e.Read()
		if err != nil {
			continue
		}
		if theirs, err := find.Read(); err == nil && bytes.Equal(ours, theirs) {
			return true
		}
	}
	return false
}

// campaign puts the team's entries together.
func (t *team) campaign() *Campaign {
	slices.SortFunc(t.members, func(a, b teammate) int { return strings.Compare(a.name, b.name) })
	c := &Campaign{Name: t.dir.name, Path: t.dir.path, Layout: "AFL"}

	// Secondary instances often run other builds of the target.
	lead := t.members[0]
	for _, m := range t.members {
		if _, main := m.options['M']; main || lead.command == nil {
			lead = m
		}
		if !m.start.IsZero() && (c.Start.IsZero() || m.start.Before(c.Start)) {
			c.Start = m.start
		}
		if m.timed || m.version != "" && !m.classic() {
			c.Layout = "AFL++"
		}
		c.Timeout = max(c.Timeout, m.timeout)
		c.Described = c.Described || m.described
	}
	c.Command, c.InputFile, c.Mode = lead.command, lead.options['f'], lead.mode

	for _, m := range t.members {
		for i := range m.entries {
			e := &m.entries[i]
			e.Instance = m.name
			if e.Time > 0 && !m.start.IsZero() {
				e.Time += m.start.Sub(c.Start)
			}
		}
		if c.Entries == nil {
			c.Entries = m.entries
		} else {
			c.Entries = append(c.Entries, m.entries...)
		}
		c.Skipped = append(c.Skipped, m.skipped...)
	}
	return c
}
