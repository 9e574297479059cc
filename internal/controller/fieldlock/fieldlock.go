package fieldlock

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/lock"
)

// Register adds the FieldLock kind to a host.
func Register(host *owner.Host) error {
	return owner.Register(host, owner.Kind[*v1alpha1.FieldLock]{
		Name: "FieldLock", Resource: "fieldlocks", New: func() *v1alpha1.FieldLock { return &v1alpha1.FieldLock{} },
		NewPlanner: func(marks.Owner, func()) owner.Planner[*v1alpha1.FieldLock] { return planner{host} },
	})
}

type planner struct{ host *owner.Host }

func (p planner) Plan(_ context.Context, subject *v1alpha1.FieldLock, clusters owner.Fleet) (*owner.Plan, error) {
	program := programOf(&v1alpha1.FieldLock{ObjectMeta: metav1.ObjectMeta{Name: subject.Name}, Spec: subject.Spec}, p.host.Hub.Guard)
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Policy: &v1alpha1.Policy{}, Assign: owner.Everywhere(model.Assignment{}, program)}
	if subject.DeletionTimestamp != nil {
		return plan, nil
	}
	plan.NoteUnknown(clusters.Unknown(subject.Spec.Clusters, "spec.clusters"))
	selection, err := render.ClusterTargets(subject.Spec.Clusters)
	if err != nil {
		plan.Problems = append(plan.Problems, v1alpha1.Problem{Reason: v1alpha1.ReasonInvalid, Message: "spec.clusters: " + err.Error()})
	} else {
		plan.Sees = func(cluster model.Target) owner.Sight { return owner.SightOf(selection.MatchesCluster(cluster), false) }
	}
	for name, cluster := range clusters.Clusters {
		switch {
		case err != nil:
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		case selection.MatchesCluster(cluster.Target):
			plan.Wants[name] = owner.Want{Writes: true}
		}
	}
	return plan, nil
}

func programOf(subject *v1alpha1.FieldLock, settings guard.Settings) *model.Program {
	return &model.Program{
		Revision: model.Digest(nil, subject), Renderer: lock.Renderer{Lock: subject, Guard: settings}, Policy: guard.OwnPolicy,
		Content: func() ([]byte, error) { return json.Marshal(subject) },
	}
}

// Load undoes a program's Content.
func Load(content []byte, settings guard.Settings) (*model.Program, error) {
	subject := &v1alpha1.FieldLock{}
	err := json.Unmarshal(content, subject)
	return programOf(subject, settings), err
}
