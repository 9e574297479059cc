package guard

import (
	"maps"
	"slices"
	"strconv"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

// isPreview lets anyone who may write an object ask what Tenure would do to it.
var isPreview = cel.Code(`request.dryRun && dyn(request.options).?fieldManager.orValue("") == $1`, cel.Text(marks.Manager))

func entries(object cel.Expr) cel.Expr {
	return cel.Code(`dyn($1.metadata.?managedFields.orValue([])).filter(e, e.?manager.orValue("") == $2 && `+
		`e.?operation.orValue("") == "Apply" && e.?subresource.orValue("") == "")`,
		object, cel.Text(marks.Manager))
}

// actsFor is true when Tenure writes as the ServiceAccount of the object's owner.
func actsFor(object cel.Expr) cel.Expr {
	return cel.Code(`$1 in dyn(request.userInfo.?extra.orValue({}))[?$2].orValue([])`, label(object, marks.OwnerLabel), cel.Text(marks.OwnerLabel))
}

// ForgeryID stands where a rule's ID would for the policy that Forgery returns.
func (s Settings) ForgeryID() string { return "marks" + marks.Hash([]byte(s.Hub))[:idLength/2] }

// Forgery returns the policies that keep anyone but Tenure from making an object look like Tenure's.
func (s Settings) Forgery() []Policy { return []Policy{s.forgedObjects(), s.forgedBindings()} }

// forgedBindings covers the one request that changes an object's metadata and does not show the object.
func (s Settings) forgedBindings() Policy {
	return draft{
		name: s.policyName(s.ForgeryID()) + "-bindings", requests: podBindings(), applies: []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds:   cel.Code("!$1 && !$2 || $3", carries(labelsField, marks.Labels), carries(annotationsField, marks.Unlock), s.isExempt(nil)),
			message: "a Binding's labels and annotations land on its Pod, and only a cluster admin may set Tenure's marks.",
		}},
	}.denying()
}

// forgedObjects lets a label without the manager entry pass, as operators copy labels to their children.
func (s Settings) forgedObjects() Policy {
	same := func(group cel.Expr, key string) cel.Expr {
		return cel.Code("$1 == $2", metadataValue(oldObject, group, key), metadataValue(newObject, group, key))
	}
	// A namespaced owner must stay recognisable as one, or its tenant could keep the platform from outranking it.
	wasSo := cel.Code(`oldObject != null && size($1) > 0 && $2 && (size(string($3).split("/")) < 3 || $4 && $5)`,
		entries(oldObject), same(labelsField, marks.OwnerLabel),
		annotation(oldObject, marks.OwnerAnnotation), same(annotationsField, marks.OwnerAnnotation), same(annotationsField, marks.HubAnnotation))
	return draft{
		name:     s.policyName(s.ForgeryID()),
		requests: requests(schema.GroupVersionResource{Group: "*", Version: "*", Resource: "*/*"}, admission.Create, admission.Update),
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: marks.OwnerLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		probeLabels: map[string]string{marks.OwnerLabel: "probe"},
		applies:     []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds: cel.Code(`$1 == "" || size($2) == 0 || $3 || $4 || $5 || $6`,
				label(newObject, marks.OwnerLabel), entries(newObject), wasSo, actsFor(newObject), isPreview, s.isExempt(nil)),
			message: "only Tenure may mark an object as its own. Leave out the label " + marks.OwnerLabel +
				" and the field manager " + marks.Manager + ".",
		}, {
			// A guarded object's own policy sees to this, and knows who else is exempt. So no other may be made to look guarded.
			holds: cel.Code(`oldObject == null || $1 != "" || size($2) == 0 || $3 == "" && (!($4) || $5) || $6 || $7 || $8`,
				label(oldObject, marks.GuardLabel), entries(oldObject), label(newObject, marks.GuardLabel),
				isUnlocked(newObject), same(annotationsField, marks.UnlockedUntil), actsFor(newObject), isPreview, s.isExempt(nil)),
			message: "only a cluster admin may unlock this object, or label it as guarded.",
		}},
	}.denying()
}

func isUnlocked(object cel.Expr) cel.Expr {
	return cel.Code(`$1 != ""`, annotation(object, marks.UnlockedUntil))
}

// frozenMarks leaves out the sequence, which orders only removals within a namespace, and the fingerprints, which hide only
// what the object shows anyway. Tenure's manager entry protects them.
var frozenMarks = slices.DeleteFunc(slices.Clone(marks.Paths), func(path fieldpath.Path) bool {
	return path[2].Field == marks.SequenceAnnotation || path[2].Field == marks.HiddenAnnotation
})

// marksUnchanged holds whatever the rule leaves free. In an unlocked object that is every field.
func (r *Rule) marksUnchanged(unlocked bool) cel.Expr {
	before, after := cel.Code("dyn(before.fieldsV1)"), cel.Code("dyn(after.fieldsV1)")
	values := fieldpath.Freeze{Frozen: append(fieldpath.MustParse("metadata.ownerReferences"), frozenMarks...)}
	entry := fieldpath.Freeze{Frozen: fieldpath.Cursor{fieldpath.Fields("f:metadata", "f:labels", "f:"+marks.OwnerLabel)}}.CEL(nil, before, after)
	if !unlocked {
		entry = cel.All(entry, entryUnchanged(r.free(), r.Kind.Shape, before, after))
	}
	return cel.Code("$1 && size($3) == 1 && $2.all(before, $3.all(after, before.apiVersion == after.apiVersion && $4))",
		values.CEL(r.Kind.Shape, dyn(oldObject), dyn(newObject)), entries(oldObject), entries(newObject), entry)
}

// entryUnchanged compares a part of two manager entries. Whoever writes a free field takes it out of Tenure's.
func entryUnchanged(free fieldpath.Cursor, at *shape.Shape, before, after cel.Expr) cel.Expr {
	terms := sets.New[cel.Expr]()
	for _, path := range free {
		step, below := path[0], at.Field(path[0].Field)
		isKey := cel.Code("k == $1", cel.Text("f:"+step.Field))
		if step.InList {
			isKey, below = isItemKey(step, at), at.Item()
		}
		if rest := free.Along(step); !rest.Here() {
			isKey = cel.All(isKey, entryUnchanged(rest, below, cel.Code("dyn(pair[0][?k].orValue({}))"), cel.Code("dyn(pair[1][?k].orValue({}))")))
		}
		terms.Insert(isKey)
	}
	return cel.Code("[[$1, $2]].all(pair, pair[0] == pair[1] || pair.all(side, side.all(k, pair[0][?k] == pair[1][?k] || $3)))",
		before, after, cel.Any(slices.SortedFunc(maps.Keys(terms), cel.Compare)...))
}

// isItemKey matches how a manager entry names the items that a step selects, such as k:{"name":"app"}.
func isItemKey(step fieldpath.Step, list *shape.Shape) cel.Expr {
	terms := []cel.Expr{cel.Code(`k.startsWith("k:")`)}
	for _, key := range step.Keys {
		if list != nil && slices.Contains(list.Keys, key.Name) {
			name := strconv.Quote(key.Name) + ":"
			forms := []string{name + strconv.Quote(key.Value), name + key.Value + ",", name + key.Value + "}"}
			terms = append(terms, cel.Code("$1.exists(form, k.contains(form))", cel.Texts(forms)))
		}
	}
	return cel.All(terms...)
}
