package blueprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/expr"
)

// step is the place of a resource or a chart among the others.
type step struct {
	id string
	// interest is how much of its live objects the others read.
	interest model.Interest
	// earlier are all that come before it.
	earlier  sets.Set[string]
	sequence marks.Sequence
}

func (b *Blueprint) resource(id string) *resource {
	if i := slices.IndexFunc(b.resources, func(r *resource) bool { return r.id == id }); i >= 0 {
		return b.resources[i]
	}
	return nil
}

// step returns nil if no resource or chart has the id.
func (b *Blueprint) step(id string) *step {
	if r := b.resource(id); r != nil {
		return &r.step
	}
	if i := slices.IndexFunc(b.charts, func(c *release) bool { return c.id == id }); i >= 0 {
		return &b.charts[i].step
	}
	return nil
}

// link resolves every id, and puts each resource after those that it names.
func (b *Blueprint) link() error {
	if err := b.resolve("outputs", b.outputs.uses); err != nil {
		return err
	}
	isSequenced := false
	for _, r := range b.resources {
		if err := b.resolve(r.Place, r.uses); err != nil {
			return err
		}
		for _, id := range r.after {
			first := b.step(id)
			if first == nil {
				return fmt.Errorf("%s is after %s, and no resource or chart has that id", r.Place, id)
			}
			first.interest = max(first.interest, model.InReadiness)
		}
		isSequenced = isSequenced || len(r.after)+len(r.named(live)) > 0
	}
	var ordered []*resource
	for _, r := range b.resources {
		if err := b.visit(r, nil, &ordered); err != nil {
			return err
		}
	}
	if b.resources = ordered; isSequenced {
		b.giveSequences()
	}
	return nil
}

func (b *Blueprint) resolve(place string, uses []expr.Use) error {
	for _, use := range uses {
		switch named := b.resource(use.ID); {
		case use.Root == refs && b.ref(use.ID) == nil:
			return fmt.Errorf("%s names refs.%s, and no entry of refs has that id", place, use.ID)
		case use.Root == refs:
		case named == nil:
			return fmt.Errorf("%s names %s.%s, and no resource has that id", place, use.Root, use.ID)
		case use.Root == live:
			named.interest = model.InContent
		}
	}
	return nil
}

func (b *Blueprint) visit(r *resource, trail []string, ordered *[]*resource) error {
	if start := slices.Index(trail, r.id); start >= 0 {
		return fmt.Errorf("the resources refer to each other in a cycle: %s", strings.Join(append(trail[start:], r.id), " -> "))
	}
	if r.earlier != nil {
		return nil
	}
	earlier := sets.New(slices.Concat(r.named(rendered), r.named(live), r.after)...)
	r.isDynamic = len(r.named(live))+len(r.named(refs)) > 0
	for _, id := range sets.List(earlier) {
		if first := b.resource(id); first != nil {
			if err := b.visit(first, append(slices.Clip(trail), r.id), ordered); err != nil {
				return err
			}
			earlier = earlier.Union(first.earlier)
			r.isDynamic = r.isDynamic || first.isDynamic && slices.Contains(r.named(rendered), id)
		}
	}
	r.earlier, *ordered = earlier, append(*ordered, r)
	return nil
}

// giveSequences leaves out what has no order with anything.
func (b *Blueprint) giveSequences() {
	for _, r := range b.resources {
		if len(r.earlier) > 0 {
			r.sequence = marks.NewSequence(r.id, sets.List(r.earlier))
		}
		for id := range r.earlier {
			b.step(id).sequence = cmp.Or(b.step(id).sequence, marks.NewSequence(id, nil))
		}
	}
}
