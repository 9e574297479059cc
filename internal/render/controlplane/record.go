package controlplane

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// recordAnnotation on a control plane's namespace has its Record as JSON, so that it stays with retained data.
// Without it the data is at the cluster's first ClusterVersion, and at unrecordedEtcd.
const recordAnnotation = "tenure.dev/data"

// Record says what a control plane's data is at. It is stored before the pod changes.
type Record struct {
	// Version is the ClusterVersion that upgrades have led to, for a cluster whose clusterVersionName is From.
	From    string `json:"from,omitempty"`
	Version string `json:"version,omitempty"`
	// Etcd is its minor release, and 0 until it has run.
	Etcd int `json:"etcd,omitempty"`
	// EtcdImage is the one that runs the data while the ClusterVersion's own is of another release.
	EtcdImage string `json:"etcdImage,omitempty"`
	Step      Step   `json:"step,omitzero"`
	// IsInferred means that none was kept, and that none need be while it stays the default.
	IsInferred bool `json:"-"`
}

// Step is the newest move of an upgrade. Each takes a snapshot, and moves etcd by one minor release at most.
type Step struct {
	// Number also names its snapshot, so no two steps on one volume may share it.
	Number  int    `json:"number"`
	Version string `json:"version"`
	Etcd    int    `json:"etcd"`
	// Goal is the digest of the Goal that it leads to.
	Goal    string  `json:"goal"`
	Outcome Outcome `json:"outcome"`
	Failure string  `json:"failure,omitempty"`
	// Before is what the Deployment said of the rollout before this one, which it may go on saying.
	Before string `json:"before,omitempty"`
	// HasSnapshot means that a pod was seen to get as far as etcd.
	HasSnapshot bool `json:"hasSnapshot,omitempty"`
}

// Outcome is how a step has gone.
type Outcome string

// A step that failed is Undone from its snapshot, or Dropped if it failed before that was taken.
const UnderWay, Done, Undone, Dropped Outcome = "UnderWay", "Done", "Undone", "Dropped"

// Goal is where a cluster should be. One that failed is tried again when its Digest changes.
type Goal struct {
	Version string
	Etcd    int
	Digest  string
}

// ReadRecord returns that of a control plane's namespace. Where none was kept, runningEtcd is believed if it is known.
func ReadRecord(annotations map[string]string, runningEtcd int) (record Record, err error) {
	if text, isKept := annotations[recordAnnotation]; isKept {
		if json.Unmarshal([]byte(text), &record) != nil {
			return record, model.Faultf(v1alpha1.ReasonInvalid, "The annotation %s on its control plane's namespace is damaged.", recordAnnotation)
		}
	} else if kubernetes, noData := strconv.Atoi(annotations[minorAnnotation]); noData == nil {
		record.Etcd, record.IsInferred = cmp.Or(runningEtcd, unrecordedEtcd(kubernetes)), true
	}
	return record, nil
}

// Current names the ClusterVersion that the data is at.
func (r Record) Current(spec v1alpha1.VirtualClusterSpec) string {
	if r.From == spec.ClusterVersionName {
		return r.Version
	}
	return spec.ClusterVersionName
}

// IsUnderWay is true while a step may still be undone.
func (r Record) IsUnderWay() bool { return r.Step.Outcome == UnderWay }

func (r Record) runningEtcd() int {
	if r.IsUnderWay() {
		return r.Step.Etcd
	}
	return r.Etcd
}

// Succeeded ends a step whose pod has been ready. Clients may have written since, so there is no way back.
func (r Record) Succeeded(spec v1alpha1.VirtualClusterSpec) Record {
	r.From, r.Version, r.Etcd, r.Step.Outcome, r.Step.Failure = spec.ClusterVersionName, r.Step.Version, r.Step.Etcd, Done, ""
	r.EtcdImage = ""
	return r
}

// Failed ends a step that goes back.
func (r Record) Failed(state State) Record {
	if r.Step.Outcome, r.Step.Failure = Undone, words.Cut(state.Cause, v1alpha1.MaxMessageLength/2); state.DataUntouched && !r.Step.HasSnapshot {
		r.Step.Outcome = Dropped
	}
	return r
}

// Toward begins the next step, if one is needed. The plane must run, so that an earlier step has been undone.
func (r Record) Toward(current string, goal Goal, now time.Time) Record {
	// A mere count would repeat itself on a hub that is restored from a backup.
	number := max(r.Step.Number+1, int(now.Unix()))
	switch {
	case goal.Version == current && goal.Etcd <= r.Etcd:
		r.Step.Failure = ""
	case r.Step.Failure != "" && r.Step.Goal == goal.Digest:
	case goal.Etcd > r.Etcd+1:
		r.Step = Step{Number: number, Version: current, Etcd: r.Etcd + 1, Goal: goal.Digest, Outcome: UnderWay}
	default:
		r.Step = Step{Number: number, Version: goal.Version, Etcd: max(goal.Etcd, r.Etcd), Goal: goal.Digest, Outcome: UnderWay}
	}
	return r
}

// Settled ends a step whose pod has served. That also holds for one that was given up, if its pod got ready before it was replaced.
func (r Record) Settled(spec v1alpha1.VirtualClusterSpec, deployment *appsv1.Deployment) Record {
	if r.Step.Outcome != Done && r.HasServed(deployment) {
		return r.Succeeded(spec)
	}
	return r
}

// HasServed reports whether the step's pod has been ready, even if it no longer is and nobody saw it.
func (r Record) HasServed(deployment *appsv1.Deployment) bool {
	status := deployment.Status
	return deployment.Spec.Template.Annotations[stepAnnotation] == strconv.Itoa(r.Step.Number) && status.ObservedGeneration == deployment.Generation &&
		status.Replicas == 1 && status.UpdatedReplicas == 1 && (status.ReadyReplicas == 1 || cmp.Or(LastRollout(deployment), r.Step.Before) != r.Step.Before)
}

// LastRollout names the ReplicaSet whose pod has been ready, if the Deployment says so.
func LastRollout(deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentProgressing && condition.Reason == "NewReplicaSetAvailable" {
			return condition.Message
		}
	}
	return ""
}
