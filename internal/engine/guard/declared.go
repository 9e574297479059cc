package guard

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// The annotation that lists an object's declared fields is a tree, level by level, in a form that CEL can split:
//
//	0>data> 0>spec>;0>a 0>b 1>ports>port,protocol;2>80,TCP>;0>port
//
// Levels are separated by ";" and their entries by spaces. An entry is the number of its parent in the level above,
// and its name. If only part of it is declared, ">" follows, and for a list its keys. An item's name is their values.
// This is a stored format.
const (
	declaredDepth = 14
	// These keep the annotation within its limit, and the policy within its cost limit.
	maxDeclaredBytes, maxDeclaredEntries = 100 << 10, 5000
)

type declaredNode struct {
	whole    bool
	keys     string
	children map[string]*declaredNode
}

// listDeclared returns the annotation for those of the paths that are not free, and the paths that it cannot hold.
func listDeclared(paths []fieldpath.Path, free fieldpath.Cursor) (annotation string, rest []fieldpath.Path) {
	root, listed := &declaredNode{}, 0
	for _, path := range paths {
		switch isFree, freeBelow := meets(free, path); {
		case isFree:
		case freeBelow || len(path) > declaredDepth || slices.ContainsFunc(path, hasSeparator):
			rest = append(rest, path)
		default:
			root.add(path)
			listed++
		}
	}
	if listed == 0 {
		return "", rest
	}
	if annotation = root.String(); len(annotation) > maxDeclaredBytes || listed > maxDeclaredEntries {
		return "", paths
	}
	return annotation, rest
}

// meets reports whether one of the paths leads to or above the given one, and whether one leads below it.
func meets(paths fieldpath.Cursor, path fieldpath.Path) (above, below bool) {
	for _, step := range path {
		if paths = paths.Along(step); paths.Here() {
			return true, false
		}
	}
	return false, len(paths) > 0
}

func hasSeparator(step fieldpath.Step) bool {
	const separators = "; >,"
	return !step.InList && (step.Field == "" || strings.ContainsAny(step.Field, separators)) ||
		slices.ContainsFunc(step.Keys, func(key fieldpath.Key) bool { return strings.ContainsAny(key.Name+key.Value, separators) })
}

func (n *declaredNode) add(path fieldpath.Path) {
	for _, step := range path {
		name := step.Field
		if step.InList {
			var keys, values []string
			for _, key := range step.Keys {
				keys, values = append(keys, key.Name), append(values, key.Value)
			}
			n.keys, name = strings.Join(keys, ","), strings.Join(values, ",")
		}
		if n.children == nil {
			n.children = map[string]*declaredNode{}
		}
		if n.children[name] == nil {
			n.children[name] = &declaredNode{}
		}
		n = n.children[name]
	}
	n.whole = true
}

func (n *declaredNode) String() string {
	var levels []string
	for parents := []*declaredNode{n}; ; {
		var entries []string
		var children []*declaredNode
		for i, parent := range parents {
			for _, name := range slices.Sorted(maps.Keys(parent.children)) {
				entry, child := strconv.Itoa(i)+">"+name, parent.children[name]
				if child.whole {
					child = &declaredNode{}
				} else {
					entry += ">" + child.keys
				}
				entries, children = append(entries, entry), append(children, child)
			}
		}
		if len(entries) == 0 {
			return strings.Join(levels, ";")
		}
		levels, parents = append(levels, strings.Join(entries, " ")), children
	}
}

// declaredUnchanged returns variables, and a condition on them that is true when nothing that the old object's annotation lists has changed.
//
// CEL has no recursion, and checking the types of one deep expression takes a server many seconds. So each level has
// its own variables. There, an entry is [] if it is the same on both sides, and [false] if it may not differ as it does.
// Otherwise it is [old, new], and for a list also the names of the old and the new items.
func declaredUnchanged() (variables []variable, condition cel.Expr) {
	const (
		// Each yields what an entry has on each side: nothing, its value, or two items that share its name.
		field = `e[1] in p[s] ? [p[s][e[1]]] : []`
		item  = `[p[s + 2].indexOf(e[1])].map(i, i < 0 ? [] : i == p[s + 2].lastIndexOf(e[1]) ? [p[s][i]] : [p[s][i], p[s][p[s + 2].lastIndexOf(e[1])]])[0]`
		found = `dyn(dyn(variables).declared[$1].map(e, [$2[int(e[0])]].map(p,
  [dyn(e)] + [0, 1].map(s, size(p) < 2 ? dyn([]) : size(p) == 2 ? dyn(` + field + `) : dyn(` + item + `)))[0]))`
		judged = `dyn(dyn(variables).found$1.map(f, f[1] == f[2] ? dyn([]) : size(f[0]) == 2 || size(f[1]) > 1 || size(f[2]) > 1 ? dyn([false]) :
  dyn([[f[1], f[2]].map(v, size(v) == 0 || v[0] == null ? dyn([]) : v[0])].map(both, f[0][2] == "" ? dyn(both) :
    dyn(both + [f[0][2].split(",")].map(keys, both.map(list, dyn(list.map(x, keys.map(k, string(dyn(x[?k].orValue("")))).join(",")))))[0]))[0])))`
		levels = `dyn(string($1).split(";").filter(l, l != "").map(l, l.split(" ").map(e, e.split(">"))))`
	)
	variables = []variable{{"declared", cel.Code(levels, annotation(oldObject, marks.DeclaredAnnotation))}}
	parents, terms := cel.Code("dyn([[dyn(oldObject), dyn(object)]])"), make([]cel.Expr, declaredDepth)
	for i := range declaredDepth {
		level := cel.Int(i)
		variables = append(variables, variable{fmt.Sprint("found", i), cel.Code(found, level, parents)},
			variable{fmt.Sprint("level", i), cel.Code(judged, level)})
		parents = cel.Code("dyn(variables).level$1", level)
		terms[i] = cel.Code("(size(dyn(variables).declared) <= $1 || $2.all(e, size(e) != 1))", level, parents)
	}
	return variables, cel.All(terms...)
}
