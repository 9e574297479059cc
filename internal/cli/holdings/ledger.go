package holdings

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/engine/health"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
)

// ledger joins the objects of one cluster with what their owners' statuses say.
type ledger struct {
	cluster string
	owners  map[string]Owner
	kinds   sets.Set[string]
	objects []Object
	// problems are those that no object has been found for yet.
	problems map[Object]v1alpha1.Problem
}

func newLedger(cluster string, owners []Owner) *ledger {
	l := &ledger{cluster: cluster, owners: map[string]Owner{}, kinds: sets.New[string](), problems: map[Object]v1alpha1.Problem{}}
	for _, o := range owners {
		l.owners[o.String()] = o
		for _, held := range o.Status.Inventory {
			if held.Cluster == cluster {
				l.kinds.Insert(held.Kinds...)
			}
		}
		for _, p := range o.Status.Problems {
			if p.Cluster == cluster && p.Name != "" {
				l.problems[Object{Owner: o.String(), Cluster: cluster, Kind: p.Kind, Namespace: p.Namespace, Name: p.Name}] = p
			}
		}
	}
	return l
}

func (l *ledger) add(kind schema.GroupKind, live metav1.Object) {
	o, isAsked := l.owners[live.GetAnnotations()[marks.OwnerAnnotation]]
	if !isAsked {
		return
	}
	object := Object{Owner: o.String(), Cluster: l.cluster, Kind: kind.Kind, Namespace: live.GetNamespace(), Name: live.GetName()}
	problem, hasProblem := l.problems[object]
	delete(l.problems, object)
	var sickness model.Sickness
	if whole, isWhole := live.(*unstructured.Unstructured); isWhole {
		judge, _ := render.JudgeOf(o.Health, kind) // The status has the error of a wrong one.
		sickness = health.Of(kind, whole.Object, judge)
	}
	// Only the status gives a cause, since the controller knows which values to hide in it.
	object.State, object.Health, object.Message = l.usualState(o), "Healthy", problem.Message
	switch isUnhealthy := problem.Reason == v1alpha1.ReasonUnhealthy; {
	case isUnhealthy || sickness.Failed:
		object.Health, hasProblem = "Failed", hasProblem && !isUnhealthy
	case sickness.Why != "":
		object.Health = "Progressing"
	}
	if hasProblem {
		object.State = string(problem.Reason)
	} else if live.GetDeletionTimestamp() != nil {
		object.State = "Deleting"
	}
	l.objects = append(l.objects, object)
}

// usualState is that of an object with no listed problem.
func (l *ledger) usualState(o Owner) string {
	counts := cmp.Or(o.Status.Summary, &v1alpha1.Summary{})
	at := slices.IndexFunc(o.Status.Clusters, func(c v1alpha1.ClusterSummary) bool { return c.Name == l.cluster })
	if at >= 0 {
		counts = &o.Status.Clusters[at].Summary
	} else if slices.ContainsFunc(o.Status.Clusters, func(c v1alpha1.ClusterSummary) bool { return c.Problems == 0 && c.Healthy == c.Desired }) {
		// Clusters that are well are the first to be left out.
		counts = &v1alpha1.Summary{}
	}
	var listed int32
	for _, p := range o.Status.Problems {
		if p.Cluster == l.cluster && p.Name != "" && p.Reason != v1alpha1.ReasonUnhealthy {
			listed++
		}
	}
	if !o.IsSeen || counts.Synced+listed < counts.Desired {
		return "Unknown"
	}
	return "Synced"
}

func (l *ledger) all() []Object {
	for object, problem := range l.problems {
		object.State, object.Message = string(problem.Reason), problem.Message
		l.objects = append(l.objects, object)
	}
	return l.objects
}

// Print writes a table.
func (r *Result) Print(out *terminal.Printer) {
	rows := [][]string{{"CLUSTER", "NAMESPACE", "OBJECT", "STATE", "HEALTH", "MESSAGE"}}
	for _, o := range r.Objects {
		rows = append(rows, []string{o.Cluster, cmp.Or(o.Namespace, "-"), o.Kind + "/" + o.Name, o.State, cmp.Or(o.Health, "-"), words.Cut(o.Message, 100)})
	}
	if len(r.Objects) > 0 {
		out.Table("", rows, terminal.BoldHeader)
	} else if len(r.Failures) == 0 {
		out.Line("", terminal.Plain, "It has no objects there.")
	}
	for _, failure := range r.Failures {
		out.Line("", terminal.Yellow, "Not listed on "+failure)
	}
}
