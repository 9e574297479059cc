package operator

import (
	"context"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/marks"
)

// shardOf returns the shard label of an owner that has a resource.
func (p *process) shardOf(ctx context.Context, name marks.Owner) (shard string, exists bool) {
	object, err := p.mgr.GetScheme().New(v1alpha1.GroupVersion.WithKind(name.Kind))
	subject, isOwner := object.(owner.Object)
	key := ctrlclient.ObjectKey{Namespace: name.Namespace, Name: name.Name}
	if err != nil || !isOwner || p.mgr.GetClient().Get(ctx, key, subject, ctrlclient.UnsafeDisableDeepCopy) != nil {
		return "", false
	}
	return subject.GetLabels()[v1alpha1.ShardLabel], true
}

// cachesWhole says whose objects a controller caches whole. A wrong no costs one read, so it errs that way only for others' owners.
func (p *process) cachesWhole(ctx context.Context) func(marks.Owner) bool {
	return func(name marks.Owner) bool {
		shard, exists := p.shardOf(ctx, name)
		return !exists || shard == p.Shard
	}
}
