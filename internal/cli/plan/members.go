package plan

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/membersource"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/source/inventory"
)

// importMembers has the members be what a MemberSource would make of them.
func (r *run) importMembers(ctx context.Context, source *v1alpha1.MemberSource) error {
	if r.WithoutSecrets {
		r.cannotTell("what the MemberSource %s adds, relabels or takes away, since its inventory is read with its Secrets", source.Name)
		return nil
	}
	reading, err := inventory.Read(ctx, r.hub, source.Spec)
	if err != nil {
		return err
	}
	for _, namespace := range slices.Sorted(maps.Keys(reading.Unlisted)) {
		r.cannotTell("what the MemberSource %s finds in the namespace %s: %v", source.Name, namespace, reading.Unlisted[namespace])
	}
	kept, leaving := membersource.Foresee(source, reading, all[*v1alpha1.MemberCluster](r.state))
	for _, member := range kept {
		r.replace("MemberCluster", r.state.find(member.MemberCluster, ctrlclient.ObjectKey{Name: member.Name}), member.MemberCluster)
		if ref := member.Spec.KubeconfigSecretRef; member.Kubeconfig != nil {
			r.assumed[model.Key{GroupKind: builtin.Secret, Namespace: string(ref.Namespace), Name: ref.Name}] = &unstructured.Unstructured{
				Object: map[string]any{"kind": builtin.Secret.Kind, "stringData": map[string]any{ref.Key: string(member.Kubeconfig)}},
			}
		}
	}
	r.dismiss(leaving...)
	return nil
}

// dismiss has members leave. That releases what is on them without asking any owner, so it is not planned object by object.
func (r *run) dismiss(members ...*v1alpha1.MemberCluster) {
	for _, member := range members {
		r.replace("MemberCluster", member, nil)
		r.result.Changes = append(r.result.Changes, Change{
			Owner: "MemberCluster/" + member.Name, Action: Release, Cluster: member.Name,
			Message: "Every object that Tenure keeps there stays, and loses its marks and its guard.",
		})
	}
}
