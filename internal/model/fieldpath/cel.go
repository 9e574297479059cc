package fieldpath

import (
	"maps"
	"slices"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/shape"
)

var emptyMap, emptyList = cel.Code("{}"), cel.List()

// Freeze says which values of an object may not change, appear or vanish.
// An empty path in Frozen is the whole object. Free wins over Frozen.
type Freeze struct {
	Frozen, Free Cursor
	// Once lets a frozen value appear. It cannot be combined with Free.
	Once bool `json:",omitempty"`
}

// CEL returns an expression that is true when no frozen value differs between the maps that the
// expressions before and after yield.
func (f Freeze) CEL(of *shape.Shape, before, after cel.Expr) cel.Expr {
	return freezing{Freeze: f, whole: f.Frozen.Here(), shape: of, before: before, after: after}.unchanged()
}

// freezing is a Freeze at one place in the object.
type freezing struct {
	Freeze
	// whole is set at and below a frozen path.
	whole         bool
	shape         *shape.Shape
	before, after cel.Expr
	// depth keeps the variables of nested lists apart.
	depth int
}

func (f freezing) follow(leads func(Step) bool) freezing {
	f.Frozen, f.Free = f.Frozen.follow(leads), f.Free.follow(leads)
	f.whole = f.whole || f.Frozen.Here()
	return f
}

func (f freezing) allFree() bool   { return f.Free.Here() || !f.whole && len(f.Frozen) == 0 }
func (f freezing) allFrozen() bool { return f.whole && len(f.Free) == 0 }

func (f freezing) nextSteps() []Step {
	var steps []Step
	for _, rest := range slices.Concat(f.Frozen, f.Free) {
		if len(rest) > 0 {
			steps = append(steps, rest[0])
		}
	}
	return steps
}

func (f freezing) isList() bool {
	return slices.ContainsFunc(f.nextSteps(), func(step Step) bool { return step.InList })
}

func (f freezing) unchanged() cel.Expr {
	switch {
	case f.allFree():
		return cel.True
	case f.isList() && !f.shape.Keyed() && !f.whole:
		return f.valuesUnchanged()
	case f.allFrozen(), f.isList() && !f.shape.Keyed():
		return cel.Code("$1 == $2", f.before, f.after)
	case f.isList():
		return f.itemsUnchanged()
	}
	return f.fieldsUnchanged()
}

func (f freezing) fieldsUnchanged() cel.Expr {
	var frozen, others []string
	var terms []cel.Expr
	for name, field := range f.fields() {
		if field.allFrozen() {
			frozen = append(frozen, name)
			continue
		}
		others = append(others, name)
		if !field.allFree() {
			terms = append(terms, cel.Group(field.unchanged()))
		}
	}
	slices.Sort(frozen)
	slices.Sort(others)
	slices.SortFunc(terms, cel.Compare)
	switch {
	case f.whole:
		terms = append(terms, cel.Code("$1.all(k, k in $3 || k in $2 && $1[k] == $2[k]) && $2.all(k, k in $3 || k in $1)",
			f.before, f.after, cel.Texts(others)))
	case len(frozen) > 0 && f.Once:
		terms = append(terms, cel.Code("$1.all(k, !(k in $2) || $2[?k] == $3[?k])", cel.Texts(frozen), f.before, f.after))
	case len(frozen) > 0:
		terms = append(terms, cel.Code("$1.all(k, $2[?k] == $3[?k])", cel.Texts(frozen), f.before, f.after))
	}
	return cel.All(terms...)
}

// fields returns the places one field further that some path names.
func (f freezing) fields() map[string]freezing {
	named := map[string]Freeze{}
	for _, rest := range f.Frozen {
		if len(rest) > 0 {
			named[rest[0].Field] = Freeze{Frozen: append(named[rest[0].Field].Frozen, rest[1:])}
		}
	}
	for _, rest := range f.Free {
		sofar := named[rest[0].Field]
		named[rest[0].Field] = Freeze{Frozen: sofar.Frozen, Free: append(sofar.Free, rest[1:])}
	}
	fields := make(map[string]freezing, len(named))
	for name, freeze := range named {
		freeze.Once = f.Once
		field := freezing{Freeze: freeze, whole: f.whole || freeze.Frozen.Here(), shape: f.shape.Field(name), depth: f.depth}
		empty := emptyMap
		if field.isList() {
			empty = emptyList
		}
		field.before, field.after = orEmpty(f.before, cel.Text(name), empty), orEmpty(f.after, cel.Text(name), empty)
		if field.shape != nil && field.shape.Nullable {
			field.before, field.after = orEmptyIfNull(field.before, empty), orEmptyIfNull(field.after, empty)
		}
		fields[name] = field
	}
	return fields
}

// itemsUnchanged pairs the items of two lists by their keys. An item with no partner is compared
// with an empty one.
func (f freezing) itemsUnchanged() cel.Expr {
	depth, x := cel.Int(f.depth), cel.Code("x")
	item, olds, news := cel.Code("item$1", depth), cel.Code("olds$1", depth), cel.Code("news$1", depth)
	selectors := map[string]Step{}
	for _, step := range f.nextSteps() {
		if len(step.Keys) > 0 {
			selectors[step.keysText()] = step
		}
	}
	selected := func(keys []Key) freezing {
		next := f.follow(func(step Step) bool { return len(step.Keys) == 0 || keysWithin(step.Keys, keys) })
		next.shape, next.depth = f.shape.Item(), f.depth+1
		next.before, next.after = orEmpty(olds, cel.Int(0), emptyMap), orEmpty(news, cel.Int(0), emptyMap)
		return next
	}
	pairUnchanged := func(pair freezing) cel.Expr {
		if pair.allFree() {
			return cel.True
		}
		if f.Once {
			return cel.Code("(size($1) == 0 || $1 == $2 || size($1) == 1 && size($2) <= 1 && ($3))", olds, news, pair.unchanged())
		}
		return cel.Code("($1 == $2 || size($1) <= 1 && size($2) <= 1 && ($3))", olds, news, pair.unchanged())
	}
	check, ordered := pairUnchanged(selected(nil)), []cel.Expr{cel.Bool(!selected(nil).Free.Here())}
	for _, text := range slices.Sorted(maps.Keys(selectors)) {
		step := selectors[text]
		check = cel.Code("$1 ? $2 : $3", step.matchesCEL(item), pairUnchanged(selected(step.Keys)), check)
		if selected(step.Keys).Free.Here() {
			ordered = append(ordered, cel.Not(step.matchesCEL(x)))
		}
	}
	partners := func(list cel.Expr) cel.Expr {
		return cel.Code("[$1.filter(x, $2 == $3)]", list, f.keysCEL(x), f.keysCEL(item))
	}
	terms := []cel.Expr{cel.Code("[$1, $2].all(list, list.all($3, $4.all($5, $6.all($7, $8))))",
		f.before, f.after, item, partners(f.before), olds, partners(f.after), news, check)}
	if f.whole {
		order := cel.Code(".map(x, $1, $2)", cel.All(ordered...), f.keysCEL(x))
		terms = append(terms, cel.Code("$1$3 == $2$3", f.before, f.after, order))
	}
	// Pairing costs the square of the length, so an untouched list is spared it.
	return cel.Code("($1 == $2 || $3)", f.before, f.after, cel.All(terms...))
}

func keysWithin(some, keys []Key) bool {
	return !slices.ContainsFunc(some, func(key Key) bool { return !slices.Contains(keys, key) })
}

func (f freezing) keysCEL(item cel.Expr) cel.Expr {
	keys := make([]cel.Expr, len(f.shape.Keys))
	for i, key := range f.shape.Keys {
		keys[i] = orEmpty(item, cel.Text(key), cel.Text(""))
	}
	return cel.List(keys...)
}

func (s Step) matchesCEL(item cel.Expr) cel.Expr {
	terms := make([]cel.Expr, len(s.Keys))
	for i, key := range s.Keys {
		terms[i] = cel.Code("string($1) == $2", orEmpty(item, cel.Text(key.Name), cel.Text("")), cel.Text(key.Value))
	}
	return cel.All(terms...)
}

func orEmpty(container, index, empty cel.Expr) cel.Expr {
	return cel.Code("dyn($1[?$2].orValue($3))", container, index, empty)
}

func orEmptyIfNull(value, empty cel.Expr) cel.Expr {
	return cel.Code("dyn([$1].map(v, v == null ? dyn($2) : v)[0])", value, empty)
}
