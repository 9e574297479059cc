package topology

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
)

func describeHealth(object owner.Object, reports owner.Reports) {
	conditions := &object.OwnerStatus().Conditions
	health := metav1.Condition{Type: v1alpha1.ConditionHealthy, Status: metav1.ConditionTrue, Reason: "Current", ObservedGeneration: object.GetGeneration()}
	if len(reports) == 0 {
		health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
	}
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		progress := reports[name]
		obstacle := progress.Obstacle
		if progress.Engine == "" && len(progress.Listed) > 0 {
			obstacle = string(progress.Listed[0].Reason)
		}
		switch {
		case health.Status == metav1.ConditionFalse:
		case progress.IsUndecided():
			health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
		case obstacle != "":
			health.Status, health.Reason = metav1.ConditionFalse, "NotCurrent"
			health.Message = words.Cut(strings.TrimPrefix(name+": ", v1alpha1.Hub+": ")+obstacle, v1alpha1.MaxMessageLength)
		}
	}
	meta.SetStatusCondition(conditions, health)
}

// describeOutputs has each keep its last value until a cluster reports another.
func describeOutputs(status *v1alpha1.OwnerStatus, hadHub bool, of *blueprint.Blueprint, wants map[string]owner.Want, reports owner.Reports) {
	last := byCluster(status.Results, hadHub)
	status.Results = v1alpha1.Results{}
	for cluster := range wants {
		outputs := v1alpha1.Outputs{}
		maps.Copy(outputs, last[cluster])
		if report := reports[cluster]; report != nil {
			maps.Copy(outputs, report.Outputs)
		}
		maps.DeleteFunc(outputs, func(name string, value apiextensionsv1.JSON) bool {
			return !of.HasOutput(name) || len(value.Raw) == 0 || string(value.Raw) == "null"
		})
		if len(outputs) > 0 && (cluster == v1alpha1.Hub || len(wants) == 1) {
			status.Outputs = outputs
		}
		if len(outputs) > 0 && cluster != v1alpha1.Hub {
			if status.ClusterOutputs == nil {
				status.ClusterOutputs = map[string]v1alpha1.Outputs{}
			}
			status.ClusterOutputs[cluster] = outputs
		}
	}
}

func byCluster(results v1alpha1.Results, hadHub bool) map[string]v1alpha1.Outputs {
	all := map[string]v1alpha1.Outputs{}
	// Otherwise they are those of its one member.
	if maps.Copy(all, results.ClusterOutputs); hadHub || len(all) == 0 {
		all[v1alpha1.Hub] = results.Outputs
	}
	return all
}
