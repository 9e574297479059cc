package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/membersource"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/source/inventory"
	"github.com/tenure/tenure/internal/source/manifests"
)

// removeAll takes each removed document for deleted, unless the change also applies it.
func (r *run) removeAll(ctx context.Context, files Files, applied sorted) error {
	removed, err := r.sort(files.Removed)
	if err != nil {
		return err
	}
	identify := func(d manifests.Document) model.Key {
		return model.Key{GroupKind: d.GroupVersionKind().GroupKind(), Namespace: cmp.Or(d.GetNamespace(), r.Namespace), Name: d.GetName()}
	}
	done := sets.New[model.Key]()
	for _, document := range slices.Concat(applied.own, applied.others) {
		done.Insert(identify(document))
	}
	// What others use goes last, since they may be going too.
	var used []manifests.Document
	var plain []string
	for _, document := range slices.Concat(removed.others, removed.own) {
		if done.Has(identify(document)) {
			continue
		}
		done.Insert(identify(document))
		switch kind, _ := catalog.Find(document.GetKind()); {
		case document.GroupVersionKind().Group != v1alpha1.Group:
			if key := identify(document); key.GroupKind != builtin.Namespace && key.GroupKind != builtin.CRD && r.blueprintOf(document) == nil {
				plain = append(plain, words.Subject(key.Kind, document.GetNamespace(), key.Name, ""))
			}
			err = r.removeOther(ctx, document)
		case kind.IsOwner():
			r.removeOwner(kind.Kind, r.findLive(document))
		default:
			used = append(used, document)
		}
		if err != nil {
			return err
		}
	}
	if err := r.removeResidents(ctx); err != nil {
		return err
	}
	if len(plain) > 0 {
		r.cannotTell("what deleting %s does, since objects of other kinds than Tenure's are not planned", some(plain))
	}
	for _, document := range used {
		r.removeUsed(document.GetKind(), r.findLive(document))
	}
	return nil
}

func (r *run) findLive(document manifests.Document) ctrlclient.Object {
	kind, _ := catalog.Find(document.GetKind()) // It has been sorted.
	live := r.state.find(kind.New(), ctrlclient.ObjectKeyFromObject(&document))
	if live == nil && r.unreadable.Has(kind.Kind) {
		r.cannotTell("what deleting %s does, since you may not list %s", document.Subject(), kind.Plural)
	} else if live == nil {
		r.note("%s is not on the hub, so there is nothing to delete.", document.Subject())
	}
	return live
}

func (r *run) removeOther(ctx context.Context, document manifests.Document) error {
	of := r.blueprintOf(document)
	if of == nil || of.Spec.API == nil {
		return r.assume(ctx, document, nil)
	}
	return r.eachInstance(ctx, of, func(kind string, instance owner.Object) {
		if instance.GetName() == document.GetName() && instance.GetNamespace() == cmp.Or(document.GetNamespace(), r.Namespace) {
			r.removeOwner(kind, instance)
		}
	})
}

// removeWithContents lists an object that takes others with it, which are not listed one by one.
func (r *run) removeWithContents(apiVersion, kind, name, contents string) {
	r.result.Changes = append(r.result.Changes, Change{
		Owner: kind + "/" + name, Action: Delete, Cluster: v1alpha1.Hub, APIVersion: apiVersion, Kind: kind, Name: name,
		Message: "That deletes " + contents + ", whoever owns them.",
	})
}

// removeResidents deletes the owners in the namespaces that go.
func (r *run) removeResidents(ctx context.Context) error {
	if r.shifts.emptied.Len() == 0 {
		return nil
	}
	return r.eachOwner(ctx, func(kind string, inside owner.Object) {
		if chosen := r.subjects[nameOf(kind, inside)]; r.shifts.emptied.Has(inside.GetNamespace()) && (chosen == nil || chosen.GetDeletionTimestamp() == nil) {
			r.removeOwner(kind, inside)
		}
	})
}

func (r *run) removeDefinition(ctx context.Context, document manifests.Document) error {
	err := r.hub.Read(ctx, builtin.CRDResource, "", document.GetName(), &metav1.PartialObjectMetadata{})
	if err == nil || apierrors.IsForbidden(err) {
		r.removeWithContents(document.GetAPIVersion(), document.GetKind(), document.GetName(), "all the objects of its kind")
		return nil
	}
	return ctrlclient.IgnoreNotFound(err)
}

func (r *run) removeOwner(kind string, live ctrlclient.Object) {
	if live == nil {
		return
	}
	going := live.DeepCopyObject().(owner.Object)
	going.SetDeletionTimestamp(new(metav1.Now()))
	if r.choose(kind, going); (marks.Owner{Kind: kind}).IsInstance() {
		r.describeSettings(kind, live, nil)
		return
	}
	// Other owners end up with no Tenant of that name, but a chain of replacements still needs its link.
	if r.replace(kind, live, nil); kind != "Tenant" {
		r.state.put(going)
	}
	if cluster, isVirtual := going.(*v1alpha1.VirtualCluster); isVirtual && cluster.Spec.Workloads != nil {
		r.warn("Deleting the VirtualCluster %s/%s also stops all its pods. Their claims follow volumeRetention: %s.",
			cluster.Namespace, cluster.Name, cluster.Spec.VolumeRetention)
	}
}

func (r *run) removeUsed(kind string, live ctrlclient.Object) {
	switch typed := live.(type) {
	case nil:
		return
	case *v1alpha1.MemberCluster:
		r.dismiss(typed)
		return
	case *v1alpha1.MemberSource:
		_, leaving := membersource.Foresee(typed, &inventory.Reading{}, all[*v1alpha1.MemberCluster](r.state))
		r.dismiss(leaving...)
	}
	if users := r.usersOf(live); users > 0 {
		r.result.Changes = append(r.result.Changes, Change{
			Owner: kind + "/" + live.GetName(), Action: Blocked, Kind: kind, Name: live.GetName(), Reason: v1alpha1.ReasonRemovalBlocked,
			Message: fmt.Sprintf("It cannot be deleted while %s would still use it.", words.Count(users, "owner")),
		})
		return
	}
	r.replace(kind, live, nil)
}

func (r *run) usersOf(used ctrlclient.Object) (users int) {
	count := func(user metav1.Object, uses bool) {
		if uses && user.GetDeletionTimestamp() == nil {
			users++
		}
	}
	switch typed := used.(type) {
	case *v1alpha1.TenantClass:
		for _, tenant := range all[*v1alpha1.Tenant](r.state) {
			count(tenant, tenant.Spec.ClassName == typed.Name)
		}
	case *v1alpha1.ClusterVersion:
		for _, cluster := range all[*v1alpha1.VirtualCluster](r.state) {
			count(cluster, usesVersion(cluster, typed.Name))
		}
	case *v1alpha1.Blueprint:
		// Its status also counts the objects of its own kind.
		users = int(ptr.Deref(typed.Status.Topologies, 0))
		for name, subject := range r.subjects {
			topology, isTopology := subject.(*v1alpha1.Topology)
			if !isTopology {
				continue
			}
			count(topology, topology.Spec.Blueprint == typed.Name)
			live, _ := r.live.find(topology, ctrlclient.ObjectKeyFromObject(topology)).(*v1alpha1.Topology)
			if name.IsInstance() && topology.Spec.Blueprint == typed.Name && topology.UID != "" ||
				!name.IsInstance() && live != nil && live.Spec.Blueprint == typed.Name {
				users--
			}
		}
	}
	return users
}

func usesVersion(cluster *v1alpha1.VirtualCluster, name string) bool {
	return cmp.Or(cluster.Status.ClusterVersionName, cluster.Spec.ClusterVersionName) == name || cluster.Spec.UpgradeTo == name
}
