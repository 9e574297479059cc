package guard

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"

	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/marks"
)

// The annotation that lists an object's declared fields is a tree, in a form that CEL can split:
//
//	data>1 spec>2;a b;ports>3;[port,protocol 80,TCP>4;port
//
// Nodes are separated by ";" and numbered from 0, the root. A node's entries are separated by spaces. An entry
// is a name, and ">N" if only the part in node N is declared. In a list the first entry is "[" and the keys,
// and a name is their values. This is a stored format.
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
	var nodes []string
	root.write(&nodes)
	if annotation = strings.Join(nodes, ";"); len(annotation) > maxDeclaredBytes || listed > maxDeclaredEntries {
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
	const separators = "; >,["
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
			n.keys, name = "["+strings.Join(keys, ","), strings.Join(values, ",")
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

func (n *declaredNode) write(nodes *[]string) {
	number := len(*nodes)
	*nodes = append(*nodes, "")
	var entries []string
	if n.keys != "" {
		entries = append(entries, n.keys)
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		if child := n.children[name]; child.whole {
			entries = append(entries, name)
		} else {
			entries = append(entries, name+">"+strconv.Itoa(len(*nodes)))
			child.write(nodes)
		}
	}
	(*nodes)[number] = strings.Join(entries, " ")
}

// declaredUnchanged is true when nothing that the old object's annotation lists has changed.
//
// CEL has no recursion, so one step is repeated for each level. It goes down only where the objects differ.
// A place is [entry, old values, new values], with no value where it is absent.
func declaredUnchanged() (admission.Variable, string) {
	const step = `place[1] == place[2] || size(place[0]) == 2 && size(place[1]) <= 1 && size(place[2]) <= 1 &&
[[dyn(variables.declared[int(place[0][1])].split(" ")), ` + `dyn(size(place[1]) == 0 || place[1][0] == null ? dyn([]) : place[1][0]), ` +
		`dyn(size(place[2]) == 0 || place[2][0] == null ? dyn([]) : place[2][0])]].all(at, dyn(at[0][0].startsWith("[") ? ITEMS : FIELDS).all(place, NEXT))`
	const fields = `dyn(at[0].map(e, e.split(">")).map(e, [dyn(e), dyn(e[0] in at[1] ? [at[1][e[0]]] : []), dyn(e[0] in at[2] ? [at[2][e[0]]] : [])]))`
	// Only the items that differ are named and looked for, since that costs the length of the list each.
	const items = `dyn([at[0][0].substring(1).split(",")].map(keys,
[[at[1], at[2]].map(list, list.map(x, keys.map(k, string(x[?k].orValue(""))).join(",")))].map(names,
[names[0].filter(n, !(n in names[1]) || at[1][names[0].indexOf(n)] != at[2][names[1].indexOf(n)]) + names[1].filter(n, !(n in names[0]) || names[1].indexOf(n) != names[1].lastIndexOf(n))].map(touched,
at[0].map(e, e.split(">")).filter(e, e[0] in touched).map(e, [dyn(e)] + [0, 1].map(side, dyn(at[side + 1].filter(x, keys.map(k, string(x[?k].orValue(""))).join(",") == e[0])))))[0])[0])[0])`
	expression := "place[1] == place[2]"
	for range declaredDepth {
		expression = strings.NewReplacer("ITEMS", items, "FIELDS", fields, "NEXT", expression).Replace(step)
	}
	nodes := admission.Variable{Name: "declared", Expression: "string(" + metadataValue("oldObject", "annotations", marks.DeclaredAnnotation) + `).split(";")`}
	return nodes, `variables.declared == [""] || [[dyn(["", "0"]), dyn([dyn(oldObject)]), dyn([dyn(object)])]].all(place, ` + expression + ")"
}
