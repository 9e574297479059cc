package status

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/holdings"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// State sums up an owner's conditions.
type State string

// The states. Stalled needs someone to act; Degraded has problems that may pass.
const (
	Ready       State = "Ready"
	Progressing State = "Progressing"
	Degraded    State = "Degraded"
	Stalled     State = "Stalled"
)

// Owner is one owner, or one MemberCluster.
type Owner struct {
	Kind      string               `json:"kind"`
	Namespace string               `json:"namespace,omitempty"`
	Name      string               `json:"name"`
	State     State                `json:"state"`
	Reason    string               `json:"reason"`
	Message   string               `json:"message"`
	Status    v1alpha1.OwnerStatus `json:"status"`
	// Declared is not part of the output.
	Declared Declared `json:"-"`
}

// Declared is the little of a spec that says how an owner relates to others. It has no manifest and no value.
type Declared struct {
	Suspend       bool                  `json:"suspend,omitempty"`
	Cordoned      bool                  `json:"cordoned,omitempty"`
	Drained       bool                  `json:"drained,omitempty"`
	Unschedulable bool                  `json:"unschedulable,omitempty"`
	DependsOn     []v1alpha1.Dependency `json:"dependsOn,omitempty"`
	Replaces      []string              `json:"replaces,omitempty"`
	Blueprint     string                `json:"blueprint,omitempty"`
	ClassName     string                `json:"className,omitempty"`
	Policy        struct {
		Mode          v1alpha1.Mode          `json:"mode,omitempty"`
		OnUnsupported v1alpha1.OnUnsupported `json:"onUnsupported,omitempty"`
		Health        []v1alpha1.HealthCheck `json:"health,omitempty"`
	} `json:"policy,omitzero"`
}

// Holder is the owner as a list of its objects needs it.
func (o Owner) Holder() holdings.Owner {
	return holdings.Owner{
		Owner: marks.Owner{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}, Status: o.Status, Health: o.Declared.Policy.Health, IsSeen: o.Reason != notSeen,
	}
}

const notSeen = "NotSeen"

// Decode reads one owner as a server sent it.
func Decode(kind catalog.Kind, data []byte) (Owner, error) {
	var found stored
	err := json.Unmarshal(data, &found)
	return found.describe(kind), err
}

// Reference is how commands name it.
func (o Owner) Reference() string { return strings.ToLower(o.Kind) + "/" + o.Name }

// Overview is all that the caller may see.
type Overview struct {
	Server  string  `json:"server"`
	Owners  []Owner `json:"owners"`
	Members []Owner `json:"members"`
	// Namespace is set if only that one was read.
	Namespace string `json:"namespace,omitempty"`
	// Unreadable are the kinds that the caller may not list.
	Unreadable []string `json:"unreadable,omitempty"`
}

type stored struct {
	Metadata struct {
		Name       string            `json:"name"`
		Namespace  string            `json:"namespace"`
		Generation int64             `json:"generation"`
		Labels     map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec   json.RawMessage      `json:"spec"`
	Status v1alpha1.OwnerStatus `json:"status"`
}

func (s stored) describe(kind catalog.Kind) Owner {
	o := Owner{
		Kind: kind.OwnerKind(), Namespace: s.Metadata.Namespace, Name: s.Metadata.Name, Status: s.Status,
		State: Progressing, Reason: notSeen, Message: "Tenure has not seen its latest change yet. Is tenure run running?",
	}
	// The spec of a Blueprint's own kind is its variables.
	if kind.Group == v1alpha1.Group {
		_ = json.Unmarshal(s.Spec, &o.Declared) // What cannot be read is a problem in the status.
	}
	if shard := s.Metadata.Labels[v1alpha1.ShardLabel]; shard != "" && kind.Group == v1alpha1.Group {
		o.Message = strings.Replace(o.Message, "tenure run", "tenure run --shard "+shard, 1)
	}
	o.Status.Summary = cmp.Or(o.Status.Summary, &v1alpha1.Summary{})
	ready := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || s.Status.ObservedGeneration != s.Metadata.Generation {
		return o
	}
	switch o.Reason, o.Message = ready.Reason, ready.Message; {
	case ready.Status == metav1.ConditionTrue:
		o.State = Ready
	case meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionStalled):
		o.State = Stalled
	case meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionDegraded), !kind.IsOwner():
		o.State = Degraded
	}
	return o
}

// One reads one owner.
func One(ctx context.Context, hub *client.Connection, kind catalog.Kind, namespace, name string) (Owner, error) {
	var found stored
	err := read(ctx, hub, kind, namespace, name, &found)
	return found.describe(kind), err
}

func read(ctx context.Context, hub *client.Connection, kind catalog.Kind, namespace, name string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 5*client.AnswerTimeout)
	defer cancel()
	if !kind.Namespaced {
		namespace = ""
	}
	return hub.Read(ctx, kind.Resource(), namespace, name, into)
}

// Scope is which namespaced owners to read: those of all namespaces if the caller may and Only is not set.
type Scope struct {
	Namespace string
	Only      bool
}

// List reads the owners of one kind.
func List(ctx context.Context, hub *client.Connection, kind catalog.Kind, scope Scope) (owners []Owner, err error) {
	var list struct {
		Items []stored `json:"items"`
	}
	if !scope.Only {
		err = read(ctx, hub, kind, "", "", &list)
	}
	if scope.Only || apierrors.IsForbidden(err) {
		err = read(ctx, hub, kind, scope.Namespace, "", &list)
	}
	for _, item := range list.Items {
		owners = append(owners, item.describe(kind))
	}
	return owners, err
}

// Read reads everything.
func Read(ctx context.Context, hub *client.Connection, scope Scope) (*Overview, error) {
	all := &Overview{Server: hub.Config.Host, Owners: []Owner{}, Members: []Owner{}}
	if scope.Only {
		all.Namespace = scope.Namespace
	}
	members, _ := catalog.Find("membercluster")
	kinds, err := catalog.OwnersOn(ctx, hub)
	if err != nil {
		return nil, err
	}
	for _, kind := range append(kinds, members) {
		if scope.Only && !kind.Namespaced {
			continue
		}
		switch found, err := List(ctx, hub, kind, scope); {
		case apierrors.IsForbidden(err):
			all.Unreadable = append(all.Unreadable, kind.Plural)
		case ctrlclient.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("cannot read %s from %s: %w", kind.Plural, hub.Config.Host, err)
		case kind.IsOwner():
			all.Owners = append(all.Owners, found...)
		default:
			all.Members = append(all.Members, found...)
		}
	}
	return all, nil
}

// Sickness is the condition Healthy, unless that is true or the kind has none.
func (o Owner) Sickness() *metav1.Condition {
	if health := meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionHealthy); health != nil && health.Status != metav1.ConditionTrue {
		return health
	}
	return nil
}

// Narrow leaves the owners that are on one cluster, with that cluster's counts and problems.
func (all *Overview) Narrow(cluster string) {
	all.Members = slices.DeleteFunc(all.Members, func(member Owner) bool { return member.Name != cluster })
	all.Owners = slices.DeleteFunc(all.Owners, func(o Owner) bool {
		return !slices.ContainsFunc(o.Status.Inventory, func(held v1alpha1.ClusterInventory) bool { return held.Cluster == cluster }) &&
			!slices.ContainsFunc(o.Status.Clusters, func(counted v1alpha1.ClusterSummary) bool { return counted.Name == cluster })
	})
	for i := range all.Owners {
		status := &all.Owners[i].Status
		status.Clusters = slices.DeleteFunc(status.Clusters, func(counted v1alpha1.ClusterSummary) bool { return counted.Name != cluster })
		status.Problems = slices.DeleteFunc(status.Problems, func(p v1alpha1.Problem) bool { return cmp.Or(p.Cluster, cluster) != cluster })
		if len(status.Clusters) > 0 {
			status.Summary = &status.Clusters[0].Summary
		}
	}
}
