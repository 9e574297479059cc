package plan

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/expr"
	"github.com/tenure/tenure/internal/source/manifests"
)

// doubtReaders names the charts that take their values from an object which another owner is about to change.
func (r *run) doubtReaders(writer marks.Owner, changes []model.Change) {
	written := sets.New[string]()
	for _, change := range changes {
		if change.Cluster == v1alpha1.Hub && change.Verb != model.Flag && (change.Kind == "ConfigMap" || change.Kind == builtin.Secret.Kind) {
			written.Insert(change.Kind + " " + change.Namespace + "/" + change.Name)
		}
	}
	for _, reader := range all[*v1alpha1.Placement](r.state) {
		for _, chart := range reader.Spec.Charts {
			for _, values := range chart.ValuesFrom {
				if source := fmt.Sprint(values.Kind, " ", values.Namespace, "/", values.Name); written.Has(source) {
					r.cannotTell("what Placement/%s would do once %s has changed its values in %s", reader.Name, writer, source)
				}
			}
		}
	}
}

// doubtRefs names the Topologies whose refs may read an object that is about to change, since they are rendered from the live one.
func (r *run) doubtRefs(ctx context.Context) error {
	if !slices.ContainsFunc(all[*v1alpha1.Blueprint](r.state), func(offer *v1alpha1.Blueprint) bool { return len(offer.Spec.Refs) > 0 }) {
		return nil
	}
	writers, readers, altered := r.writers(), sets.New[string](), map[model.Key]bool{}
	mayAlter := func(key model.Key) bool {
		if _, asked := altered[key]; !asked {
			altered[key] = r.mayAlter(ctx, key)
		}
		return altered[key]
	}
	err := r.eachOwner(ctx, func(kind string, found owner.Object) {
		topology, isTopology := found.(*v1alpha1.Topology)
		if !isTopology || topology.DeletionTimestamp != nil {
			return
		}
		offer, exists := r.state.find(&v1alpha1.Blueprint{}, ctrlclient.ObjectKey{Name: topology.Spec.Blueprint}).(*v1alpha1.Blueprint)
		if !exists {
			return
		}
		reader := nameOf(kind, topology).String()
		for _, ref := range offer.Spec.Refs {
			key := model.Key{GroupKind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), Namespace: topology.Namespace}
			for name, writer := range writers[key] {
				if key.Name = name; (name == ref.Name || expr.MayHold(ref.Name)) && writer != reader && (writer != "" || mayAlter(key)) {
					readers.Insert(reader)
				}
			}
		}
	})
	if readers.Len() > 0 {
		r.cannotTell("what %s would do once an object under their Blueprint's refs has changed", some(sets.List(readers)))
	}
	return err
}

// writers maps a kind in a namespace, and then a name, to the owner that would write that object. For one in the files, that is empty.
func (r *run) writers() map[model.Key]map[string]string {
	writers := map[model.Key]map[string]string{}
	add := func(kind schema.GroupKind, namespace, name, writer string) {
		among := model.Key{GroupKind: kind, Namespace: namespace}
		if writers[among] == nil {
			writers[among] = map[string]string{}
		}
		writers[among][name] = writer
	}
	for key := range r.assumed {
		add(key.GroupKind, key.Namespace, key.Name, "")
	}
	for _, o := range r.outcomes {
		for _, change := range o.changes {
			if change.Action != Blocked && change.Action != Error {
				add(schema.FromAPIVersionAndKind(change.APIVersion, change.Kind).GroupKind(), change.Namespace, change.Name, change.Owner)
			}
		}
	}
	return writers
}

// mayAlter is true also if the live object cannot be read.
func (r *run) mayAlter(ctx context.Context, key model.Key) bool {
	written := r.assumed[key]
	if written == nil {
		return true
	}
	kind, err := clusterschema.Recall(ctx, r.hub, written.GroupVersionKind())
	if err != nil {
		return true
	}
	live, err := r.hub.Dynamic.Resource(kind.GroupVersionResource()).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	return err != nil || manifests.MayAlter(live, written)
}
