package compare

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
)

// Input is a manifest, a live object and the rules for comparing them.
type Input struct {
	Shape      *shape.Shape
	Want, Have map[string]any
	Managers   Managers
	// Ignore is never compared; LeftToCluster only where it is declared.
	Ignore, LeftToCluster, Authoritative []fieldpath.Path
	// Full also looks at undeclared fields outside metadata.
	Full bool
	// TrustUnmanaged takes an undeclared field that no manager has for one that the server set.
	TrustUnmanaged bool
}

// Project returns the live object as it should be, and where the two differ.
func Project(in Input) (map[string]any, Differences) {
	p := &projection{Input: in}
	root := place{
		shape: in.Shape, ignore: in.Ignore, leftToCluster: in.LeftToCluster, authoritative: in.Authoritative,
		ours: managed{below: in.Managers.ours}, theirs: managed{below: in.Managers.theirs},
	}
	return p.fields(root, in.Want, in.Have), p.differences
}

type projection struct {
	Input
	differences Differences
}

// place is a position in the object, with everything that applies there.
type place struct {
	shape                                *shape.Shape
	path                                 fieldpath.Path
	elements                             smd.Path
	ignore, leftToCluster, authoritative fieldpath.Cursor
	ours, theirs                         managed
	isAuthoritative, isItem              bool
}

func (at place) field(name string) place {
	next := at.step(fieldpath.Step{Field: name}, smd.PathElement{FieldName: &name}, func(c fieldpath.Cursor) fieldpath.Cursor { return c.Field(name) })
	next.shape = at.shape.Field(name)
	return next
}

func (at place) item(item any) place {
	values := at.shape.KeyValues(item)
	next := at.step(fieldpath.ItemStep(at.shape.Keys, values), keyElement(at.shape.Keys, values),
		func(c fieldpath.Cursor) fieldpath.Cursor { return c.Item(item) })
	next.shape = at.shape.Item()
	return next
}

func (at place) step(step fieldpath.Step, element smd.PathElement, follow func(fieldpath.Cursor) fieldpath.Cursor) place {
	next := place{
		path: at.path.Then(step), elements: append(slices.Clip(at.elements), element), isItem: step.InList,
		ignore: follow(at.ignore), leftToCluster: follow(at.leftToCluster), authoritative: follow(at.authoritative),
		ours: at.ours.at(element), theirs: at.theirs.at(element),
	}
	next.isAuthoritative = at.isAuthoritative || next.authoritative.Here()
	return next
}

func (p *projection) differ(at place, cause Cause, want, have any) any {
	p.differences = append(p.differences, Difference{Path: at.path, Cause: cause, Want: want, Have: have, elements: at.elements})
	return want
}

// value returns what should be at a place; nil means nothing.
func (p *projection) value(at place, want, have any) any {
	switch {
	case at.ignore.Here(), want == nil && have == nil:
		return have
	case want == nil:
		return p.undeclared(at, have)
	case have == nil && (at.isItem || !merges(at.shape, want) || isEmpty(want)):
		return p.differ(at, Declared, want, nil)
	case merges(at.shape, want) && (have == nil || merges(at.shape, have)):
		return p.children(at, want, have)
	case at.shape.IsSet() && !at.isAuthoritative:
		return p.set(at, want, have)
	case !equal(want, have):
		return p.differ(at, Declared, want, have)
	}
	return have
}

func (p *projection) undeclared(at place, have any) any {
	divisible := merges(at.shape, have)
	keepsSome := divisible && !at.isItem && len(at.ignore)+len(at.leftToCluster) > 0
	switch {
	case at.ours.self && (at.isItem || !divisible), at.ours.any() && !at.theirs.any() && !keepsSome:
		return p.differ(at, Declared, nil, have)
	case at.leftToCluster.Here():
		return have
	case keepsSome, divisible && at.ours.any():
		return p.children(at, nil, have)
	case p.TrustUnmanaged && !at.theirs.any():
		return have
	case at.isAuthoritative:
		return p.differ(at, Unwanted, nil, have)
	case p.Full && at.path[0].Field != "metadata":
		return p.differ(at, Added, nil, have)
	case divisible && len(at.authoritative) > 0:
		return p.children(at, nil, have)
	}
	return have
}

func (p *projection) children(at place, want, have any) any {
	var result any
	if at.shape.Keyed() {
		wantItems, _ := want.([]any)
		haveItems, _ := have.([]any)
		result = p.items(at, wantItems, haveItems)
	} else {
		wantFields, _ := want.(map[string]any)
		haveFields, _ := have.(map[string]any)
		result = p.fields(at, wantFields, haveFields)
	}
	if isEmpty(result) && (have == nil || want == nil && !isEmpty(have)) {
		return nil
	}
	return result
}

func (p *projection) fields(at place, want, have map[string]any) map[string]any {
	result := make(map[string]any, len(have))
	for _, name := range fieldNames(want, have) {
		// Most fields need no closer look, and making their places is most of the work.
		if text, isText := have[name].(string); isText && want[name] == text || have[name] != nil && at.ignore.EndsAt(name) {
			result[name] = have[name]
			continue
		}
		next := at.field(name)
		switch {
		case isNull(want, name) && have[name] != nil && !next.ignore.Here():
			result[name] = p.differ(next, Declared, nil, have[name])
		// Leaving a null out would bring its default.
		case isNull(have, name) && want[name] == nil:
			result[name] = nil
		default:
			if value := p.value(next, want[name], have[name]); value != nil {
				result[name] = value
			}
		}
	}
	return result
}

// items keeps undeclared items where they are, and fills the places of declared ones in the declared order.
func (p *projection) items(at place, want, have []any) []any {
	partners := pair(at.shape, want, have)
	var declared []any
	var found []int
	for i, item := range want {
		var partner any
		if partners[i] >= 0 {
			partner = have[partners[i]]
		}
		if value := p.value(at.item(orElse(partner, item)), item, partner); value != nil {
			if declared = append(declared, value); partners[i] >= 0 {
				found = append(found, partners[i])
			}
		}
	}
	result, paired := []any{}, sets.New(found...)
	for i, item := range have {
		if paired.Has(i) {
			result, declared = append(result, declared[0]), declared[1:]
		} else if value := p.value(at.item(item), nil, item); value != nil {
			result = append(result, value)
		}
	}
	result = append(result, declared...)
	if !slices.IsSorted(found) {
		p.differ(at, Declared, result, have)
	}
	return result
}

func (p *projection) set(at place, want, have any) any {
	wantItems, _ := want.([]any)
	haveItems, _ := have.([]any)
	union := slices.Clone(haveItems)
	for _, item := range wantItems {
		if !slices.ContainsFunc(union, func(other any) bool { return equal(item, other) }) {
			union = append(union, item)
		}
	}
	if len(union) > len(haveItems) {
		return p.differ(at, Declared, union, have)
	}
	return have
}

// pair returns, for each wanted item, the index of the live item with its keys, or -1.
func pair(list *shape.Shape, want, have []any) []int {
	unpaired := map[string][]int{}
	for i, item := range have {
		id := itemID(list, item)
		unpaired[id] = append(unpaired[id], i)
	}
	partners := make([]int, len(want))
	for i, item := range want {
		id := itemID(list, item)
		partners[i] = -1
		if candidates := unpaired[id]; len(candidates) > 0 {
			partners[i], unpaired[id] = candidates[0], candidates[1:]
		}
	}
	return partners
}

func itemID(list *shape.Shape, item any) string {
	return fieldpath.Path{fieldpath.ItemStep(list.Keys, list.KeyValues(item))}.String()
}

// merges reports whether the server treats the value's fields or items separately.
func merges(of *shape.Shape, value any) bool {
	switch value.(type) {
	case map[string]any:
		return !of.IsAtomic() && !of.Keyed()
	case []any:
		return of.Keyed()
	}
	return false
}

func fieldNames(one, other map[string]any) []string {
	names := slices.AppendSeq(slices.AppendSeq(make([]string, 0, len(one)+len(other)), maps.Keys(one)), maps.Keys(other))
	slices.Sort(names)
	return slices.Compact(names)
}

func isNull(fields map[string]any, name string) bool {
	value, present := fields[name]
	return present && value == nil
}

func isEmpty(value any) bool {
	switch container := value.(type) {
	case map[string]any:
		return len(container) == 0
	case []any:
		return len(container) == 0
	}
	return false
}

func orElse(value, fallback any) any {
	if value == nil {
		return fallback
	}
	return value
}

func equal(one, other any) bool {
	if text, isText := one.(string); isText {
		return text == other
	}
	return equality.Semantic.DeepEqual(one, other)
}
