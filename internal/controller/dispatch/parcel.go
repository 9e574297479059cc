package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/source/revision"
)

// A parcel is a Secret in tenure-system with gzipped JSON. It is made again from its owner whenever it is lost or differs.
const (
	parcelType = "tenure.dev/parcel.v1"
	// sortLabel is assignments, reports or program. The others say which controller and which of its members it is for.
	sortLabel, shardLabel, membersLabel = "tenure.dev/parcel", "tenure.dev/parcel-shard", "tenure.dev/members"
	ownerAnnotation                     = "tenure.dev/parcel-of"
	contentKey                          = "content"

	assignmentsSort, reportsSort, programSort = "assignments", "reports", "program"
	fieldManager                              = "tenure-dispatch"
)

// assignments are one owner's for the members of one cluster shard.
type assignments struct {
	ByCluster map[string]model.Assignment `json:"byCluster"`
	// Tenants has, by digest, what is taken out of each assignment.
	Tenants map[string]map[string]model.Target `json:"tenants,omitempty"`
}

func pack(byCluster map[string]model.Assignment) assignments {
	packed := assignments{ByCluster: map[string]model.Assignment{}, Tenants: map[string]map[string]model.Target{}}
	for name, assignment := range byCluster {
		if assignment.Tenants.Digest != "" {
			packed.Tenants[assignment.Tenants.Digest], assignment.Tenants.ByName = assignment.Tenants.ByName, nil
		}
		packed.ByCluster[name] = assignment
	}
	return packed
}

func (a assignments) unpack() map[string]model.Assignment {
	byCluster := map[string]model.Assignment{}
	for name, assignment := range a.ByCluster {
		assignment.Tenants.ByName = a.Tenants[assignment.Tenants.Digest]
		byCluster[name] = assignment
	}
	return byCluster
}

// Post is how the replicas of one controller reach each other.
type Post struct {
	Hub *client.Connection
	// Shard is the controller's shard of owners, and Count its number of cluster shards.
	Shard string
	Count int
	// Identity is this replica's in leases. Leader returns that of the one that leads, if any.
	Identity string
	Leader   func(context.Context) (string, error)
	Log      logr.Logger
}

// ShardOf returns the cluster shard of a member. It is a stored format.
func (p Post) ShardOf(member string) int {
	sum := sha256.Sum256([]byte(member))
	return int(binary.BigEndian.Uint32(sum[:]) % uint32(p.Count))
}

// Name names a cluster shard. It has the count, so that replicas that disagree on it share nothing.
func (p Post) Name(clusterShard int) string { return fmt.Sprintf("%d-of-%d", clusterShard, p.Count) }

// address says whose a parcel is.
type address struct {
	sort    string
	owner   marks.Owner
	members string
}

func addressOf(parcel metav1.Object) address {
	return address{parcel.GetLabels()[sortLabel], marks.ParseOwner(parcel.GetAnnotations()[ownerAnnotation]), parcel.GetLabels()[membersLabel]}
}

func (p Post) secretName(to address) string {
	return to.sort + "-" + model.Digest(nil, p.Shard, to.owner)[:16] + "-" + to.members
}

// picking matches only in Tenure's namespace, since anyone can label a Secret in theirs.
func (p Post) picking(also labels.Set) metav1.ListOptions {
	return metav1.ListOptions{
		LabelSelector: labels.Merge(also, labels.Set{shardLabel: p.Shard}).String(),
		FieldSelector: fields.Set{"metadata.namespace": v1alpha1.SystemNamespace, "type": parcelType}.String(),
	}
}

// follow returns once the store has the parcels. Changed hears of each that comes, changes or goes.
func (p Post) follow(ctx context.Context, picked labels.Set, changed func(at address, isGone bool)) toolscache.Store {
	tell := func(object any, isGone bool) {
		if parcel, isParcel := object.(*corev1.Secret); isParcel {
			changed(addressOf(parcel), isGone)
		}
	}
	store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: cache.ListWatch(p.Hub, corev1.SchemeGroupVersion.WithResource("secrets"), p.picking(picked), func(data []byte) runtime.Object {
			parcel := &corev1.Secret{}
			_ = json.Unmarshal(data, parcel) // A server sends Secrets that can be read.
			return parcel
		}),
		ObjectType: &corev1.Secret{},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(added any) { tell(added, false) }, UpdateFunc: func(_, after any) { tell(after, false) },
			DeleteFunc: func(gone any) { tell(gone, true) },
		},
	})
	go informer.RunWithContext(ctx)
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return store
}

// read returns a parcel's JSON, which is empty if it is damaged.
func (p Post) read(store toolscache.Store, from address) (content []byte, exists bool) {
	parcel, exists, _ := store.GetByKey(v1alpha1.SystemNamespace + "/" + p.secretName(from)) // A store in memory does not fail.
	if exists {
		content, _ = revision.Expand(parcel.(*corev1.Secret).Data[contentKey])
	}
	return content, exists
}

func (p Post) write(ctx context.Context, to address, content []byte) error {
	parcel := coreapply.Secret(p.secretName(to), v1alpha1.SystemNamespace).WithType(parcelType).
		WithLabels(labels.Set{sortLabel: to.sort, shardLabel: p.Shard, membersLabel: to.members}).
		WithAnnotations(labels.Set{ownerAnnotation: to.owner.String()}).WithData(map[string][]byte{contentKey: revision.Compress(content)})
	_, err := p.Hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Apply(ctx, parcel, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	if err != nil {
		// Admission may quote what it refused.
		return fmt.Errorf("cannot store the Secret %s: %s", p.secretName(to), cmp.Or(apierrors.ReasonForError(err), "no answer"))
	}
	return nil
}

func (p Post) remove(ctx context.Context, at address) error {
	return ctrlclient.IgnoreNotFound(p.Hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Delete(ctx, p.secretName(at), metav1.DeleteOptions{}))
}

// programs has the content of an owner's programs.
func (p Post) programs(owner marks.Owner) revision.Store {
	return revision.Store{
		Hub: p.Hub, Owner: metav1.OwnerReference{UID: types.UID("dispatch/" + p.Shard + "/" + owner.String())},
		Labels: labels.Set{sortLabel: programSort, shardLabel: p.Shard},
	}
}

// ClearOthers removes the parcels of another count of cluster shards, so that a replica that still has it stops.
// It also removes the programs that no parcel is left for, which may hold a Secret's values.
func (p Post) ClearOthers(ctx context.Context) error {
	secrets := p.Hub.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(v1alpha1.SystemNamespace)
	all, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: labels.Set{shardLabel: p.Shard}.String() + "," + sortLabel})
	if err != nil {
		return err
	}
	spare, inUse := []*metav1.PartialObjectMetadata(nil), map[marks.Owner]revision.Store{}
	for i := range all.Items {
		if at := addressOf(&all.Items[i]); strings.HasSuffix(at.members, fmt.Sprint("-of-", p.Count)) {
			inUse[at.owner] = p.programs(at.owner)
		} else {
			spare = append(spare, &all.Items[i])
		}
	}
	stores := slices.Collect(maps.Values(inUse))
	for _, secret := range spare {
		if !slices.ContainsFunc(stores, func(store revision.Store) bool { return store.Holds(secret) }) {
			err = errors.Join(err, ctrlclient.IgnoreNotFound(secrets.Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))))
		}
	}
	return err
}
