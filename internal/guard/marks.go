package guard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/shape"
)

// isPreview lets anyone who may write an object ask what Tenure would do to it.
var isPreview = `request.dryRun && dyn(request.options).?fieldManager.orValue("") == ` + fieldpath.Literal(marks.Manager)

func entries(object string) string {
	return fmt.Sprintf(`dyn(%s.metadata.?managedFields.orValue([])).filter(e, e.?manager.orValue("") == %s && e.?operation.orValue("") == "Apply" && e.?subresource.orValue("") == "")`,
		object, fieldpath.Literal(marks.Manager))
}

func metadataValue(object, group, key string) string {
	return fmt.Sprintf(`dyn(%s.metadata.?%s.orValue({}))[?%s].orValue("")`, object, group, fieldpath.Literal(key))
}

// actsFor is true when Tenure writes as the ServiceAccount of the object's owner.
func actsFor(object string) string {
	return fmt.Sprintf(`%s in dyn(request.userInfo.?extra.orValue({}))[?%s].orValue([])`, metadataValue(object, "labels", marks.OwnerLabel), fieldpath.Literal(marks.OwnerLabel))
}

// ForgeryID stands where a rule's ID would for the policy that Forgery returns.
func (s Settings) ForgeryID() string { return "marks" + marks.Hash([]byte(s.Hub))[:idLength/2] }

// Forgery returns the policies that keep anyone but Tenure from making an object look like Tenure's.
func (s Settings) Forgery() []Policy { return []Policy{s.forgedObjects(), s.forgedBindings()} }

// forgedBindings covers the one request that changes an object's metadata and does not show the object.
func (s Settings) forgedBindings() Policy {
	return draft{
		name: s.policyName(s.ForgeryID()) + "-bindings", requests: podBindings(), applies: []string{s.notSystem()},
		validations: []admission.Validation{{
			Expression: fmt.Sprintf("!%s && !%s || %s", carries("labels", marks.Labels), carries("annotations", marks.Unlock), s.isExempt(nil)),
			Message:    "a Binding's labels and annotations land on its Pod, and only a cluster admin may set Tenure's marks.",
		}},
	}.denying()
}

// forgedObjects lets a label without the manager entry pass, as operators copy labels to their children.
func (s Settings) forgedObjects() Policy {
	same := func(group, key string) string {
		return metadataValue("oldObject", group, key) + " == " + metadataValue("object", group, key)
	}
	// A namespaced owner must stay recognisable as one, or its tenant could keep the platform from outranking it.
	wasSo := fmt.Sprintf(`oldObject != null && size(%s) > 0 && %s && (size(string(%s).split("/")) < 3 || %s && %s)`, entries("oldObject"), same("labels", marks.OwnerLabel),
		metadataValue("oldObject", "annotations", marks.OwnerAnnotation), same("annotations", marks.OwnerAnnotation), same("annotations", marks.HubAnnotation))
	return draft{
		name:     s.policyName(s.ForgeryID()),
		requests: requests(schema.GroupVersionResource{Group: "*", Version: "*", Resource: "*/*"}, admission.Create, admission.Update),
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: marks.OwnerLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		probeLabels: map[string]string{marks.OwnerLabel: "probe"},
		applies:     []string{s.notSystem()},
		validations: []admission.Validation{{
			Expression: fmt.Sprintf(`%s == "" || size(%s) == 0 || %s || %s || %s || %s`,
				metadataValue("object", "labels", marks.OwnerLabel), entries("object"), wasSo, actsFor("object"), isPreview, s.isExempt(nil)),
			Message: "only Tenure may mark an object as its own. Leave out the label " + marks.OwnerLabel +
				" and the field manager " + marks.Manager + ".",
		}, {
			// A guarded object's own policy sees to this, and knows who else is exempt. So no other may be made to look guarded.
			Expression: fmt.Sprintf(`oldObject == null || %s != "" || size(%s) == 0 || %s == "" && (!(%s) || %s) || %s || %s || %s`,
				metadataValue("oldObject", "labels", marks.GuardLabel), entries("oldObject"), metadataValue("object", "labels", marks.GuardLabel),
				isUnlocked("object"), same("annotations", marks.UnlockedUntil), actsFor("object"), isPreview, s.isExempt(nil)),
			Message: "only a cluster admin may unlock this object, or label it as guarded.",
		}},
	}.denying()
}

func isUnlocked(object string) string {
	return metadataValue(object, "annotations", marks.UnlockedUntil) + ` != ""`
}

// marksUnchanged holds whatever the rule leaves free. In an unlocked object that is every field.
func (r *Rule) marksUnchanged(unlocked bool) string {
	const before, after = "dyn(before.fieldsV1)", "dyn(after.fieldsV1)"
	values := fieldpath.Freeze{Frozen: append(fieldpath.MustParse("metadata.ownerReferences"), marks.Paths...)}
	entry := fieldpath.Freeze{Frozen: fieldpath.Cursor{fieldpath.Fields("f:metadata", "f:labels", "f:"+marks.OwnerLabel)}}.CEL(nil, before, after)
	if !unlocked {
		entry += " && " + entryUnchanged(r.free(), r.Kind.Shape, before, after)
	}
	return fmt.Sprintf("%s && size(%[3]s) == 1 && %[2]s.all(before, %[3]s.all(after, before.apiVersion == after.apiVersion && %[4]s))",
		values.CEL(r.Kind.Shape, "dyn(oldObject)", "dyn(object)"), entries("oldObject"), entries("object"), entry)
}

// entryUnchanged compares a part of two manager entries. Whoever writes a free field takes it out of Tenure's.
func entryUnchanged(free fieldpath.Cursor, at *shape.Shape, before, after string) string {
	terms := sets.New[string]()
	for _, path := range free {
		step, below := path[0], at.Field(path[0].Field)
		isKey := "k == " + fieldpath.Literal("f:"+step.Field)
		if step.InList {
			isKey, below = isItemKey(step, at), at.Item()
		}
		if rest := free.Along(step); !rest.Here() {
			isKey += " && " + entryUnchanged(rest, below, "dyn(pair[0][?k].orValue({}))", "dyn(pair[1][?k].orValue({}))")
		}
		terms.Insert(isKey)
	}
	return fmt.Sprintf("[[%s, %s]].all(pair, pair[0] == pair[1] || pair.all(side, side.all(k, pair[0][?k] == pair[1][?k] || %s)))",
		before, after, strings.Join(sets.List(terms), " || "))
}

// isItemKey matches how a manager entry names the items that a step selects, such as k:{"name":"app"}.
func isItemKey(step fieldpath.Step, list *shape.Shape) string {
	terms := []string{`k.startsWith("k:")`}
	for _, key := range step.Keys {
		if list != nil && slices.Contains(list.Keys, key.Name) {
			name := strconv.Quote(key.Name) + ":"
			forms := []string{name + strconv.Quote(key.Value), name + key.Value + ",", name + key.Value + "}"}
			terms = append(terms, fieldpath.Literals(forms)+".exists(form, k.contains(form))")
		}
	}
	return strings.Join(terms, " && ")
}
