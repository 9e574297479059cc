package e2e

import (
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/catalog"
)

const soakPlacements, soakNamespaces, soakNames = 3, 4, 3

// The last cluster is also the last stage. Only it has strangers' objects, whose problems would hold a rollout.
var soakClusters = []string{"hub", "m0", "m1"}

// spot is where an object is. Its reference is as a scene reads it.
type spot struct{ cluster, reference string }

type content = map[string]string

// model is what the test has declared. What should be on the clusters follows from it alone.
type model struct {
	// groups has the label of each namespace that exists.
	groups map[spot]string
	// owners are keyed by a slot, which outlasts renames.
	owners  map[string]modelOwner
	sources map[string]string
	// unowned has the resourceVersion of each object that Tenure must never write.
	unowned map[spot]string
	// undrained is the one member that can be picked.
	undrained string
}

type modelOwner struct {
	resource, namespace, name string
	// earlier are the names that a Placement had, and replaces those that it lists.
	earlier, replaces []string
	// fixed are the objects that it has wherever the namespaces are.
	fixed map[spot]content
	// perNamespace go, by resource and name, to each namespace of the group on the clusters.
	perNamespace map[[2]string]content
	group        string
	clusters     []string
	copies       bool
	limited      bool
	// picked go to the namespace default of the member that can be picked.
	picked map[[2]string]content
	// finished has what it had at each check, by the number in its history.
	finished map[string]map[spot]content
	// valid is its manifest. Invalid, if set, is a merge patch that breaks it, and mend one that undoes that.
	valid         func(name string, replaces []string) string
	invalid, mend string
	broken        bool
}

func (o modelOwner) reference() string {
	return o.resource + ".tenure.dev " + strings.TrimPrefix(o.namespace+"/"+o.name, "/")
}

func (m model) clone() model {
	return model{maps.Clone(m.groups), maps.Clone(m.owners), maps.Clone(m.sources), maps.Clone(m.unowned), m.undrained}
}

func (m model) wantedBy(slot string) map[spot]content {
	owner, all := m.owners[slot], map[spot]content{}
	maps.Copy(all, owner.fixed)
	for object, data := range owner.picked {
		all[spot{m.undrained, object[0] + " default/" + object[1]}] = data
	}
	for namespace, group := range m.groups {
		if group != owner.group || !slices.Contains(owner.clusters, namespace.cluster) {
			continue
		}
		for object, data := range owner.perNamespace {
			if at := (spot{namespace.cluster, object[0] + " " + namespace.reference + "/" + object[1]}); m.unowned[at] == "" {
				all[at] = data
			}
		}
		if owner.copies {
			all[spot{namespace.cluster, "secrets " + namespace.reference + "/" + slot}] = content{"k": m.sources[slot]}
		}
	}
	return all
}

func (m model) wanted() map[spot]content {
	all := map[spot]content{}
	for slot := range m.owners {
		maps.Copy(all, m.wantedBy(slot))
	}
	return all
}

// soak edits clusters and their model alike.
type soak struct {
	*scene
	model
	at     map[string]*scene
	random *mathrand.Rand
	// steady has the UID of each object that has been wanted, and not deleted by the test, since the last check.
	steady map[spot]types.UID
	named  int
}

// live returns the content and UID of every object that the model speaks of.
func (s *soak) live() (data map[spot]content, uids map[spot]types.UID, err error) {
	data, uids = map[spot]content{}, map[spot]types.UID{}
	for name, cluster := range s.at {
		var configMaps corev1.ConfigMapList
		var secrets corev1.SecretList
		policies := &metav1.PartialObjectMetadataList{
			TypeMeta: metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicyList"},
		}
		for _, list := range []client.ObjectList{&configMaps, &secrets, policies} {
			err = errors.Join(err, cluster.client.List(s.Context(), list, client.HasLabels{marks.OwnerLabel}))
		}
		note := func(reference string, uid types.UID, held content) {
			data[spot{name, reference}], uids[spot{name, reference}] = held, uid
		}
		for _, object := range configMaps.Items {
			note("configmaps "+object.Namespace+"/"+object.Name, object.UID, object.Data)
		}
		for _, object := range secrets.Items {
			if ownerKind(&object) == "Placement" {
				note("secrets "+object.Namespace+"/"+object.Name, object.UID, content{"k": string(object.Data["k"])})
			} else if object.Name == "credentials" {
				note("the virtual cluster's keys", object.UID, content{})
			}
		}
		for _, object := range policies.Items {
			if ownerKind(&object) == "Bundle" {
				note("validatingadmissionpolicies "+object.Name, object.UID, content{})
			} else if ownerKind(&object) == "FieldLock" {
				note("the lock's policy", object.UID, content{})
			}
		}
	}
	return data, uids, err
}

func ownerKind(object metav1.Object) string {
	return marks.ParseOwner(object.GetAnnotations()[marks.OwnerAnnotation]).Kind
}

// settled approves all that waits, and says which owner is half done.
func (s *soak) settled() (placed int, err error) {
	count := 0
	for _, kind := range catalog.Owners() {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind.ListKind))
		err = errors.Join(err, s.client.List(s.Context(), list))
		for _, object := range list.Items {
			count++
			var stored struct {
				Status v1alpha1.OwnerStatus `json:"status"`
			}
			s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored))
			status := &stored.Status
			for _, approval := range status.Approvals {
				if given := object.GetAnnotations()[v1alpha1.ApprovedAnnotation]; given != approval.ID {
					// It may just have gone.
					_ = s.client.Patch(s.Context(), object.DeepCopy(),
						s.rawPatch(`{metadata: {annotations: {`+v1alpha1.ApprovedAnnotation+`: `+approval.ID+`}}}`))
					break
				}
			}
			// A virtual cluster has no node to run on here.
			if status.ObservedGeneration != object.GetGeneration() || isTrue(status, v1alpha1.ConditionReconciling) && kind.Kind != "VirtualCluster" ||
				slices.ContainsFunc(status.Problems, func(problem v1alpha1.Problem) bool { return problem.Reason != v1alpha1.ReasonNotTakenOver }) {
				text, _ := json.Marshal(status)
				err = errors.Join(err, fmt.Errorf("%s %s has the status %s", kind.Kind, object.GetName(), text))
			} else if kind.Kind == "Placement" {
				placed += int(status.Summary.Synced)
			}
		}
	}
	if count != len(s.owners) {
		err = errors.Join(err, fmt.Errorf("%d owners, want %d", count, len(s.owners)))
	}
	return placed, err
}

// check waits until the clusters are the model: nothing missing, wrong or stranded, and no owner half done.
func (s *soak) check(meanwhile func()) {
	placements := 0
	for slot, owner := range s.owners {
		if owner.broken {
			s.patch(owner.reference(), owner.mend)
			owner.broken = false
			s.owners[slot] = owner
		}
		if owner.resource == "placements" {
			placements += len(s.wantedBy(slot))
		}
	}
	var uids map[spot]types.UID
	s.eventually(func() error {
		time.Sleep(200 * time.Millisecond) // Listing three clusters without a pause would starve the controller.
		meanwhile()
		placed, unsettled := s.settled()
		data, found, err := s.live()
		if difference := gocmp.Diff(s.wanted(), data, gocmp.AllowUnexported(spot{})); difference != "" {
			err = errors.Join(err, fmt.Errorf("-wanted +live:\n%s", difference))
		} else if unsettled == nil && placed != placements {
			err = fmt.Errorf("the Placements count %d objects, and have %d", placed, placements)
		}
		uids = found
		return errors.Join(err, unsettled)
	})
	for at, version := range s.unowned {
		s.at[at.cluster].expect(at.reference, "metadata.resourceVersion", version)
	}
	s.expectUIDs(s.steady, uids, "was wanted throughout")
	s.steady = uids
}

func (s *soak) expectUIDs(want, have map[spot]types.UID, why string) {
	for at, uid := range want {
		if have[at] != uid {
			s.Errorf("%v %s, and was deleted", at, why)
		}
	}
}
