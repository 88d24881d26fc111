package labelling

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"shoal/schemas"
	"shoal/segmenter"
)

// skillField is what filters call a labeller's skill, and with a dot and a pool's id, their skill there.
const skillField = "skill"

// labeller is someone with a key, by its name.
type labeller struct {
	name       string
	attributes json.RawMessage
	flattened  schemas.Props // the attributes
	work       map[*pool]*worker
	passed     atomic.Pointer[[]bool] // by filter; nil after a change to what they test
}

func (l *labeller) join(p *pool) *worker {
	if l.work[p] == nil {
		l.work[p] = &worker{name: l.name, pool: p}
		p.workers = append(p.workers, l.work[p])
	}
	return l.work[p]
}

func (l *labeller) describe(attributes json.RawMessage) {
	l.attributes = attributes
	l.flattened, _ = flatten(attributes) // they were checked before they were written
	l.passed.Store(nil)
}

// flatten reads attributes as an event's props are read.
func flatten(attributes json.RawMessage) (schemas.Props, error) {
	draft := schemas.Draft{Fact: schemas.Fact{Event: schemas.Event{User: "labeller"}}}
	if err := new(schemas.JSONDecoder).DecodeProps(string(attributes), &draft); err != nil {
		return "", err
	}
	_, err := draft.Finish(1)
	return draft.Props, err
}

func (l *labeller) total() (all record) {
	for _, w := range l.work {
		all = all.plus(w.record)
	}
	return all
}

// skill is the percentage of control tasks answered rightly, or nil if there were none.
func (c conduct) skill() *float64 {
	if c.controls == 0 {
		return nil
	}
	return new(math.Round(1000*float64(c.controls-c.misses)/float64(c.controls)) / 10)
}

// props returns what filters test: the attributes and the skills.
func (l *labeller) props() schemas.Props {
	props := []byte(l.flattened)
	add := func(name string, c conduct) {
		if skill := c.skill(); skill != nil {
			props = schemas.AppendText(schemas.AppendText(props, name), strconv.FormatFloat(*skill, 'f', -1, 64))
		}
	}
	add(skillField, l.total().conduct)
	for p, w := range l.work {
		add(skillField+"."+p.id, w.record.conduct)
	}
	return schemas.Props(props)
}

// passes says of each filter whether the labeller passes it.
func (l *labeller) passes(filters *segmenter.Filters) ([]bool, error) {
	if passed := l.passed.Load(); passed != nil && len(*passed) == filters.Len() {
		return *passed, nil
	}
	passed, err := filters.Passed(l.props())
	if err == nil {
		l.passed.Store(&passed)
	}
	return passed, err
}

func (r record) standing(name, banned string) schemas.Standing {
	return schemas.Standing{Name: name, Pages: r.pages, Earned: r.earned, Controls: r.controls, Skill: r.skill(), Banned: banned}
}

func (l *labeller) report() schemas.Labeller {
	report := schemas.Labeller{Standing: l.total().standing(l.name, ""), Attributes: l.attributes, Skills: map[string]float64{}}
	if l.attributes == nil {
		report.Attributes = json.RawMessage("{}")
	}
	for p, w := range l.work {
		if skill := w.record.skill(); skill != nil {
			report.Skills[p.id] = *skill
		}
	}
	return report
}

// Labellers returns those who have attributes or have worked, and the others named.
func (d *Desk) Labellers(ctx context.Context, others ...string) (schemas.LabellerList, error) {
	return view(ctx, d, func(s *state) (schemas.LabellerList, error) {
		names := slices.AppendSeq(slices.Clone(others), maps.Keys(s.labellers))
		slices.Sort(names)
		list := schemas.LabellerList{Labellers: []schemas.Labeller{}}
		for _, name := range slices.Compact(names) {
			list.Labellers = append(list.Labellers, s.labeller(name).report())
		}
		return list, nil
	})
}

// Describe replaces a labeller's attributes, which are a JSON object like an event's props.
func (d *Desk) Describe(ctx context.Context, name string, attributes json.RawMessage) error {
	const mostBytes = 8 << 10
	if len(attributes) > mostBytes {
		return schemas.TooLarge.Errorf("a labeller's attributes are at most 8 KiB")
	}
	props, err := flatten(attributes)
	if err != nil {
		return schemas.Invalid.Errorf("attributes%s", strings.TrimPrefix(err.Error(), "props"))
	}
	for attribute := range props.All() {
		if first, _, _ := strings.Cut(attribute, "."); first == skillField {
			return schemas.Invalid.Errorf("%.80q cannot be an attribute: control tasks set skills", attribute)
		}
	}
	return d.change(ctx, func(r *round) error {
		r.record(event{Labeller: name, Described: attributes})
		return nil
	})
}
