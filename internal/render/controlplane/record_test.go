package controlplane

import (
	"cmp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestEtcdOfAClusterVersion(t *testing.T) {
	for c, want := range map[[2]string]int{
		{"v1.33.9"}: 5, {"v1.34.0"}: 6, {"v1.36.2"}: 6, {"v1.37.0"}: 7, {"v1.33.0", "mirror:3.9/etcd:v3.6.4"}: 6,
		{"v1.37.0", "etcd:3.5.24-0@sha256:3"}: 5, {"v1.34.0", "mirror:3.9/etcd"}: 6, {"v1.34.0", "etcd:latest"}: 6,
	} {
		if got := EtcdOf(v1alpha1.ClusterVersionSpec{KubernetesVersion: c[0], Etcd: v1alpha1.Component{Image: c[1]}}); got != want {
			t.Errorf("%q has etcd 3.%d, want 3.%d", c, got, want)
		}
	}
}

func TestRetainedDataWithNoRecordKeepsTheEtcdOfTheFirstRelease(t *testing.T) {
	for kubernetes, want := range map[string]string{"33": "3.5.24-0", "34": "3.7.0-0", "36": "3.7.0-0"} {
		record, err := ReadRecord(map[string]string{minorAnnotation: kubernetes}, 0)
		plane := Plane{Record: record, Version: v1alpha1.ClusterVersionSpec{KubernetesVersion: "v1." + kubernetes + ".0"}}
		if _, got := plane.etcd(); got != want || err != nil {
			t.Errorf("1.%s runs %s, want %s: %v", kubernetes, got, want, err)
		}
	}
}

func TestStepsMoveEtcdByOneAndNeverBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, record := v1alpha1.VirtualClusterSpec{ClusterVersionName: "old"}, Record{Etcd: rapid.IntRange(5, 9).Draw(t, "has")}
		goal := Goal{Version: "new", Etcd: rapid.IntRange(5, 9).Draw(t, "wants"), Digest: "first"}
		next := func() Record { return record.Toward(record.Current(spec), goal, time.Time{}) }
		for record = next(); record.IsUnderWay(); record = next() {
			if rise := record.Step.Etcd - record.Etcd; rise < 0 || rise > 1 {
				t.Fatalf("%+v", record)
			}
			if stored, err := ReadRecord((&Plane{Record: record}).Annotations(), 0); stored != record || err != nil {
				t.Fatalf("%+v is read as %+v: %v", record, stored, err)
			}
			if !rapid.Bool().Draw(t, "fails") {
				record = record.Succeeded(spec)
				continue
			}
			failed := record.Failed(State{Cause: "broken"})
			if failed.runningEtcd() != record.Etcd || failed.Toward(record.Current(spec), goal, time.Time{}) != failed {
				t.Fatalf("it does not go back and stay there: %+v", failed)
			}
			record, goal.Digest = failed, goal.Digest+" again"
		}
		if record.Current(spec) != "new" || record.Etcd < goal.Etcd {
			t.Fatalf("it ends at %+v", record)
		}
	})
}

func TestAStepHasServedOnlyByItsOwnPod(t *testing.T) {
	record := Record{Step: Step{Number: 2, Outcome: UnderWay, Before: "the old ReplicaSet"}}
	for _, c := range []struct {
		message string
		ready   int32
		served  bool
	}{{"the old ReplicaSet", 0, false}, {"the old ReplicaSet", 1, true}, {"the new ReplicaSet", 0, true}} {
		deployment := &appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: c.ready,
			Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Reason: "NewReplicaSetAvailable", Message: c.message}}}}
		if deployment.Spec.Template.Annotations = map[string]string{stepAnnotation: "2"}; record.HasServed(deployment) != c.served {
			t.Errorf("%+v", c)
		}
	}
}

func TestRetainedDataWithNoRecordKeepsTheImageThatItWasGiven(t *testing.T) {
	for release, want := range map[string]int{"v1.34.1": 5, "v1.35.0": 0} {
		version := v1alpha1.ClusterVersionSpec{KubernetesVersion: release, Etcd: v1alpha1.Component{Image: "etcd:3.5.9"}}
		if got := EtcdBehind(map[string]string{minorAnnotation: "34"}, &appsv1.Deployment{}, version); got != want {
			t.Errorf("%s: %d, want %d", release, got, want)
		}
	}
}

func TestAStepThatWasGivenUpButHasServedIsNotUndone(t *testing.T) {
	spec := v1alpha1.VirtualClusterSpec{ClusterVersionName: "old"}
	failed := Record{Step: Step{Number: 2, Version: "new", Outcome: UnderWay}}.Failed(State{Cause: "a slow pull"})
	for step, want := range map[string]string{"2": "new", "": "old"} {
		deployment := &appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}}
		deployment.Spec.Template.Annotations = map[string]string{stepAnnotation: step}
		if got := failed.Settled(spec, deployment); got.Current(spec) != want || (got.Step.Failure == "") != (want == "new") {
			t.Errorf("with a ready pod of step %q: %+v", step, got)
		}
	}
}

func TestARestoredRecordTakesANewSnapshot(t *testing.T) {
	backedUp, goal, now := Record{Etcd: 6}, Goal{Version: "new", Etcd: 6}, time.Now()
	if first, again := backedUp.Toward("old", goal, now), backedUp.Toward("old", goal, now.Add(time.Minute)); first.Step.Number == again.Step.Number {
		t.Errorf("both steps are number %d", first.Step.Number)
	}
}

func TestAnImageWithNoReleaseDoesNotMoveEtcd(t *testing.T) {
	for image, want := range map[string]int{"mirror/etcd@sha256:3": 5, "mirror/etcd:3.7.0": 7, "": 6} {
		if got := (Record{Etcd: 5}).EtcdToward(v1alpha1.ClusterVersionSpec{KubernetesVersion: "v1.34.0", Etcd: v1alpha1.Component{Image: image}}); got != want {
			t.Errorf("%q leads to 3.%d, want 3.%d", image, got, want)
		}
	}
}

func TestARaisedEtcdKeepsTheOldImageUntilItHasServed(t *testing.T) {
	for _, old := range []string{"mirror/etcd:3.5.9", "mirror/etcd@sha256:3"} {
		// No image stands for the official one, which is 3.6 here.
		for raised, next := range map[string]string{"mirror/etcd:3.6.1": "mirror/etcd:3.6.1", "": "", "mirror/etcd:3.7.1": ""} {
			version := v1alpha1.ClusterVersionSpec{KubernetesVersion: "v1.34.0", Etcd: v1alpha1.Component{Image: raised}}
			running := cmp.Or(next, "official/etcd:3.6.5-0")
			waiting := Record{Etcd: 5}.ServedBy(v1alpha1.ClusterVersionSpec{Etcd: v1alpha1.Component{Image: old}}, old).KeepingEtcdImage(version, old)
			begun := waiting.Toward("v", Goal{Version: "v", Etcd: EtcdOf(version)}, time.Time{}).KeepingEtcdImage(version, running)
			served := next
			if EtcdOf(version) > 6 {
				served = running
			}
			for record, want := range map[Record]string{
				waiting: old, begun: next, begun.Failed(State{}): old, begun.Succeeded(v1alpha1.VirtualClusterSpec{}): served,
			} {
				if got, _ := (&Plane{Record: record.KeepingEtcdImage(version, running), Version: version}).etcd(); got.Image != want {
					t.Errorf("from %s to %q, %+v runs %q, want %q", old, raised, record, got.Image, want)
				}
			}
		}
	}
}

func TestOnlyAnEtcdImageThatHasServedIsKept(t *testing.T) {
	const pinned, mistyped = "mirror/etcd@sha256:3", "mirror/etcd:3-6-5"
	with := func(image string) v1alpha1.ClusterVersionSpec {
		return v1alpha1.ClusterVersionSpec{Etcd: v1alpha1.Component{Image: image}}
	}
	raised := with("mirror/etcd:3.6.5")
	// With nothing running, the cluster is being made again from retained data.
	for _, running := range []string{mistyped, ""} {
		for served, want := range map[string]string{pinned: pinned, "mirror/etcd:3.5.9": ""} {
			record := Record{Etcd: 5}.ServedBy(with(served), served).KeepingEtcdImage(raised, running)
			if got, _ := (&Plane{Record: record, Version: raised}).etcd(); got.Image != want {
				t.Errorf("after %s and then %q it runs %q, want %q", served, running, got.Image, want)
			}
		}
	}
}
