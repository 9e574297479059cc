package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *soak) pick(prefix string, count int) string { return fmt.Sprint(prefix, s.random.IntN(count)) }

// pickSlot favours Placements, which have the most to go wrong.
func (s *soak) pickSlot() string {
	if s.random.IntN(2) == 0 {
		return s.pick("p", soakPlacements)
	}
	slots := slices.Sorted(maps.Keys(s.soakKinds()))
	return slots[s.random.IntN(len(slots))]
}

func (s *soak) edit() {
	s.editOneOf(s.editOwner, s.editOwner, s.editOwner, s.deleteOwner, s.breakOwner, s.rename, s.editNamespace,
		s.editNamespace, s.deleteNamespace, s.editSource, s.editCopy, s.editCopy, s.drain)
}

func (s *soak) editOneOf(edits ...func()) {
	edits[s.random.IntN(len(edits))]()
	s.forgetUnwanted()
}

func (s *soak) forgetUnwanted() {
	wanted := s.wanted()
	maps.DeleteFunc(s.steady, func(at spot, _ types.UID) bool { return wanted[at] == nil })
}

func (s *soak) newName(slot string) string {
	s.named++
	return fmt.Sprint(slot, "-r", s.named)
}

func (s *soak) editOwner() { s.editSlot(s.pickSlot()) }

func (s *soak) editSlot(slot string) {
	owner := s.soakKinds()[slot](slot)
	previous, declared := s.owners[slot]
	switch {
	case declared:
		owner.name, owner.earlier, owner.replaces, owner.finished = previous.name, previous.earlier, previous.replaces, previous.finished
	case owner.name == "":
		owner.name = s.newName(slot)
	// One that is still being deleted cannot be made again yet.
	case slot != "tenant" && s.find(owner.reference()) != nil:
		return
	}
	s.Logf("apply %s", owner.reference())
	if previous.broken {
		s.patch(previous.reference(), previous.mend)
	}
	s.apply(owner.valid(owner.name, owner.replaces))
	s.owners[slot] = owner
}

func (s *soak) deleteOwner() { s.deleteSlot(s.pickSlot()) }

func (s *soak) deleteSlot(slot string) {
	// The TenantPlacement needs its Tenant.
	if owner, declared := s.owners[slot]; declared && (slot != "tenant" || len(s.owners) == 1) {
		s.Logf("delete %s", owner.reference())
		s.must(s.tryDelete(owner.reference()))
		delete(s.owners, slot)
	}
}

func (s *soak) breakOwner() { s.breakSlot(s.pickSlot()) }

// breakSlot lasts until the next edit or check, and must cost no object.
func (s *soak) breakSlot(slot string) {
	if owner := s.owners[slot]; owner.invalid != "" {
		s.Logf("break %s", owner.reference())
		s.patch(owner.reference(), owner.invalid)
		owner.broken = true
		s.owners[slot] = owner
	}
}

func (s *soak) rename() {
	slot := s.pick("p", soakPlacements)
	owner, declared := s.owners[slot]
	if !declared {
		return
	}
	old, earlier := owner.reference(), []string{owner.name}
	owner.replaces = []string{owner.name}
	// Nothing can follow a chain through an owner that came and went while Tenure was stopped.
	for _, name := range owner.earlier {
		if object := s.find("placements.tenure.dev " + name); object != nil {
			earlier = append(earlier, name)
			if known, _, _ := unstructured.NestedStringSlice(object.Object, "status", "replacedBy"); !slices.Contains(known, owner.name) {
				owner.replaces = append(owner.replaces, name)
			}
		}
	}
	owner.name, owner.earlier, owner.broken = s.newName(slot), earlier, false
	s.Logf("rename %s to %s, which replaces %v", old, owner.name, owner.replaces)
	s.apply(owner.valid(owner.name, owner.replaces))
	s.must(s.tryDelete(old))
	s.owners[slot] = owner
}

func (s *soak) pickNamespace() (spot, *scene) {
	at := spot{soakClusters[s.random.IntN(len(soakClusters))], s.pick("n", soakNamespaces)}
	return at, s.at[at.cluster]
}

// editNamespace may give a new one a stranger's object under a name that an owner wants, before any owner selects it.
func (s *soak) editNamespace() {
	at, cluster := s.pickNamespace()
	name, group := at.reference, s.pick("g", 3)
	if s.groups[at] == "" {
		cluster.create(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
		if stranger := s.pick("p", soakPlacements) + s.pick("-c", soakNames); at.cluster == soakClusters[len(soakClusters)-1] {
			cluster.create(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {k0: mine}}`, stranger, name))
			s.noteUnowned(spot{at.cluster, "configmaps " + name + "/" + stranger})
		}
	}
	s.Logf("label %v %s", at, group)
	cluster.patch("namespaces "+name, `{metadata: {labels: {group: `+group+`}}}`)
	s.groups[at] = group
}

func (s *soak) noteUnowned(at spot) {
	s.unowned[at] = s.at[at.cluster].value(at.reference, "metadata.resourceVersion")
}

// deleteNamespace does the namespace controller's work, which would take seconds.
func (s *soak) deleteNamespace() {
	at, cluster := s.pickNamespace()
	name := at.reference
	if s.groups[at] == "" {
		return
	}
	s.Logf("delete %v", at)
	s.must(cluster.tryDelete("namespaces " + name))
	s.eventually(func() error {
		if err := cluster.client.Create(s.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "late", Namespace: name}},
			client.DryRunAll); err == nil {
			return errors.New("the namespace still takes objects")
		}
		return errors.Join(cluster.client.DeleteAllOf(s.Context(), &corev1.ConfigMap{}, client.InNamespace(name)),
			cluster.client.DeleteAllOf(s.Context(), &corev1.Secret{}, client.InNamespace(name)))
	})
	namespace := cluster.find("namespaces " + name)
	delete(namespace.Object, "spec")
	s.must(cluster.client.SubResource("finalize").Update(s.Context(), namespace))
	cluster.awaitGone("namespaces " + name)
	delete(s.groups, at)
	maps.DeleteFunc(s.unowned, func(object spot, _ string) bool {
		return object.cluster == at.cluster && strings.Contains(object.reference, " "+name+"/")
	})
}

// drain leaves one member to pick, so that the model knows where a pick must end up.
func (s *soak) drain() {
	drained := cmp.Or(s.undrained, "m1")
	s.undrained = map[string]string{"m0": "m1", "m1": "m0"}[drained]
	s.Logf("drain %s", drained)
	s.tenure("drain --timeout 0 " + drained)
	s.tenure("uncordon " + s.undrained)
}

// rollBack must follow a check, since only then does the model know which revision has which number.
func (s *soak) rollBack() {
	const slot = "returning"
	owner, declared := s.owners[slot]
	if !declared {
		return
	}
	known, kept := map[string]map[spot]content{}, []string{}
	for _, entry := range s.ready(owner.reference()).History {
		kept = append(kept, fmt.Sprint(entry.Number))
		if objects := owner.finished[kept[len(kept)-1]]; objects != nil {
			known[kept[len(kept)-1]] = objects
		}
	}
	known[kept[len(kept)-1]], owner.finished = owner.fixed, known
	if to := kept[s.random.IntN(len(kept))]; known[to] != nil {
		s.Logf("roll %s back to %s", owner.reference(), to)
		s.tenure("rollback placement/" + owner.name + " --to " + to)
		owner.fixed = known[to]
	}
	s.owners[slot] = owner
	s.forgetUnwanted()
}

func (s *soak) editSource() { s.setSource(s.pick("p", soakPlacements)) }

func (s *soak) setSource(name string) {
	s.sources[name] = s.pick("s", 1000)
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: default}, stringData: {k: %s, also: "SECRET"}}`, name, s.sources[name]))
	s.noteUnowned(spot{"hub", "secrets default/" + name})
}

// editCopy is a cluster admin's doing, so the guard lets it through.
func (s *soak) editCopy() {
	wanted := s.wanted()
	maps.DeleteFunc(wanted, func(_ spot, data content) bool { return len(data) == 0 })
	if len(wanted) == 0 {
		return
	}
	at := slices.SortedFunc(maps.Keys(wanted), func(a, b spot) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })[s.random.IntN(len(wanted))]
	s.Logf("edit or delete %v", at)
	// The key is one that is never dropped. An edit makes a field the admin's, so dropping it before its repair would rightly leave it.
	if s.random.IntN(2) == 0 {
		s.must(client.IgnoreNotFound(s.at[at.cluster].tryPatch(at.reference, `{data: {k: ZWRpdGVk}}`)))
		return
	}
	s.must(client.IgnoreNotFound(s.at[at.cluster].tryDelete(at.reference)))
	delete(s.steady, at)
}
