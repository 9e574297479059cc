package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestNoMoreClustersAreAtRiskThanAllowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, limit := rapid.IntRange(1, 6).Draw(t, "clusters"), rapid.IntRange(1, 3).Draw(t, "limit")
		in := Input{Previous: v1alpha1.RolloutStatus{Revision: "a", FinishedRevision: "a"}, Revision: "b"}
		has, isHealthy := map[string]string{}, map[string]bool{}
		for step := range 40 {
			isCalm := step >= 30
			if !isCalm && rapid.IntRange(0, 5).Draw(t, "edit") == 0 {
				in.Revision = fmt.Sprint("r", step)
			}
			stage := Stage{Name: "all", Clusters: count, MaxUnavailable: limit}
			for i := range count {
				name := fmt.Sprint(i)
				has[name], isHealthy[name] = cmp.Or(has[name], "a"), isCalm || rapid.Bool().Draw(t, "healthy")
				isDone := has[name] == in.Revision && isHealthy[name]
				stage.Members, stage.Unknown = append(stage.Members, Member{Name: name, IsDone: isDone, IsIll: !isHealthy[name]}), stage.Unknown || !isDone
			}
			in.Stages = []Stage{stage}
			in.Previous = Advance(in).Status
			before, held, moved, atRisk := maps.Clone(has), heldIn(in.Previous.Stages[0]), 0, 0
			for name := range has {
				if has[name] = cmp.Or(held[name], in.Revision); has[name] != before[name] {
					moved++
				}
				if has[name] != before[name] && has[name] != in.Revision {
					t.Fatalf("%s went from %s to %s", name, before[name], has[name])
				} else if has[name] == in.Revision && (has[name] != before[name] || !isHealthy[name]) {
					atRisk++
				}
			}
			if moved > 0 && atRisk > limit || len(held) > 0 && in.Previous.FinishedRevision == in.Revision {
				t.Fatalf("%d are at risk, with %+v", atRisk, in.Previous)
			}
		}
		if in.Previous.FinishedRevision != in.Revision {
			t.Fatalf("it never finished: %+v", in.Previous)
		}
	})
}

func TestNoMoreClustersGetAChangeWhileAnEarlierStageIsIll(t *testing.T) {
	in := finishedAtA()
	in.Revision, in.Stages = "b", []Stage{
		{Name: "canary"}, {Name: "prod", Clusters: 2, MaxUnavailable: 1, Deadline: time.Minute, Members: []Member{{Name: "x"}, {Name: "y"}}},
	}
	in.Previous = Advance(in).Status
	in.Stages[0].Clusters, in.Stages[0].Obstacle, in.Stages[1].Members[0].IsDone, in.Now = 1, "ill", true, in.Now.Add(time.Hour)
	if prod := Advance(in).Status.Stages[1]; heldIn(prod)["y"] != "a" || prod.State != v1alpha1.StageProgressing {
		t.Errorf("%+v", prod)
	}
}

func TestADeadlineStepByStep(t *testing.T) {
	in := finishedAtA()
	in.Revision, in.Stages = "b", []Stage{{Name: "canary", Clusters: 1, Soak: time.Hour, Deadline: time.Minute}}
	canary := &in.Stages[0]
	for i, step := range []struct {
		after  time.Duration
		change func()
		want   string
	}{
		{0, func() { canary.Obstacle = "ill" }, "Progressing"},
		{59 * time.Second, func() {}, "Progressing ill"},
		{time.Hour, func() { in.Began = in.Now }, "Progressing ill"},
		{time.Hour, func() { in.Paused = "suspended" }, "Progressing ill"},
		{time.Hour, func() { in.Paused = "" }, "Progressing ill"},
		{time.Minute, func() {}, "Failed ill"},
		{time.Hour, func() { in.Began, canary.Obstacle, canary.Unknown = in.Now, "", true }, "Failed ill"},
		{0, func() { canary.Unknown = false }, "Soaking"},
		{30 * time.Minute, func() { canary.Obstacle = "blip" }, "Progressing blip"},
		{time.Minute, func() {
			canary.Obstacle, canary.Unknown, canary.Members = "", true, []Member{{Name: "m", WaitingFor: "a hook"}}
		}, "Failed m: it still waits for a hook"},
		{0, func() { canary.Deadline = time.Hour }, "Progressing"},
		{0, func() { in.Revision, in.IsRollback = "older", true }, "Done"},
	} {
		in.Now = in.Now.Add(step.after)
		step.change()
		in.Previous = Advance(in).Status
		if have := string(in.Previous.Stages[0].State) + " " + in.Previous.Stages[0].Message; !strings.HasPrefix(have, step.want) {
			t.Fatalf("step %d: %s, want %s", i, have, step.want)
		}
	}
}

func TestChangesNameFieldsAndNoValues(t *testing.T) {
	revision := func(value, more string) []byte {
		return fmt.Appendf(nil, `{"content": {"objects": [{"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": %q}}%s]},
			"charts": [{"name": "r", "chart": "c", "version": "1", "values": {"db": {"password": %[1]q}}, "files": {%[1]q: 1}}]}`, value, more)
	}
	have := strings.Join(Changes(revision("hunter2", ""), revision("hunter3", `, {"kind": "Pod", "metadata": {"name": "p"}}`)), "; ")
	if have != "added Pod p; changed Secret s: stringData.k; changed values of release r: db.password; changed valuesFrom of release r" {
		t.Error(have)
	}
}
