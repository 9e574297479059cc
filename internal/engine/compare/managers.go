package compare

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/tenure/tenure/internal/model/marks"
)

// Managers says which of an object's fields Tenure applied and which others manage.
type Managers struct {
	entries      []metav1.ManagedFieldsEntry
	sets         []*smd.Set
	ours, theirs *smd.Set
}

// ReadManagers parses an object's managedFields.
func ReadManagers(entries []metav1.ManagedFieldsEntry) (Managers, error) {
	m := Managers{entries: entries, ours: smd.NewSet(), theirs: smd.NewSet()}
	for _, entry := range entries {
		set, err := readFields(entry.FieldsV1)
		if err != nil {
			return m, fmt.Errorf("reading the managedFields of %q: %w", entry.Manager, err)
		}
		m.sets = append(m.sets, set)
		if marks.IsEntry(entry) {
			m.ours = set
		} else {
			m.theirs = m.theirs.Union(set)
		}
	}
	return m, nil
}

// recentFields has the field sets that were read last, since copies have the same. No set is ever changed.
var recentFields = lru.New(128)

const maxRememberedBytes = 4 << 10

func readFields(fields *metav1.FieldsV1) (*smd.Set, error) {
	if fields == nil {
		return smd.NewSet(), nil
	}
	text := fields.GetRawString()
	if known, found := recentFields.Get(text); found {
		return known.(*smd.Set), nil
	}
	set := smd.NewSet()
	err := set.FromJSON(fields.GetRawReader())
	if err == nil && len(text) <= maxRememberedBytes {
		recentFields.Add(text, set)
	}
	return set, err
}

// Shared reports whether someone else also manages a field that Tenure applied.
// Such a field would stay when it is dropped from the manifest.
func (m Managers) Shared() bool { return !m.ours.Intersection(m.theirs).Empty() }

// Exclusive returns managedFields in which Tenure's fields, and the maps that hold them, are its alone.
// Clients that create or update also get the server's defaults; those go too, or they would keep
// half of a dropped field alive.
func (m Managers) Exclusive(defaults Differences) ([]metav1.ManagedFieldsEntry, error) {
	taken, defaulted := smd.NewSet(), smd.NewSet()
	for path := range m.ours.All() {
		for length := range path {
			taken.Insert(path[:length+1].Copy())
		}
	}
	for _, difference := range defaults {
		if difference.Cause != Declared {
			defaulted.Insert(difference.elements)
		}
	}
	var entries []metav1.ManagedFieldsEntry
	for i, entry := range m.entries {
		if marks.IsEntry(entry) {
			entries = append(entries, entry)
			continue
		}
		kept := m.sets[i].Difference(taken)
		if entry.Operation == metav1.ManagedFieldsOperationUpdate {
			kept = kept.RecursiveDifference(defaulted)
		}
		if kept.Empty() || entry.Manager == marks.Manager || marks.IsReceipt(entry) {
			continue
		}
		encoded, err := kept.ToJSON()
		if err != nil {
			return nil, err
		}
		entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
		entries = append(entries, entry)
	}
	return entries, nil
}

// managed is a field set seen from one place in the object.
type managed struct {
	self  bool
	below *smd.Set
}

func (m managed) any() bool { return m.self || m.below != nil }

func (m managed) at(element smd.PathElement) managed {
	if m.below == nil {
		return managed{}
	}
	below, _ := m.below.Children.Get(element)
	return managed{self: m.below.Members.Has(element), below: below}
}

func keyElement(names []string, values []any) smd.PathElement {
	key := make(value.FieldList, len(names))
	for i, name := range names {
		key[i] = value.Field{Name: name, Value: value.NewValueInterface(values[i])}
	}
	return smd.PathElement{Key: &key}
}
