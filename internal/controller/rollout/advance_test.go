package rollout

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func finishedAtA() Input {
	return Input{
		Previous: v1alpha1.RolloutStatus{Revision: "a", FinishedRevision: "a"}, Revision: "a", Now: time.Unix(0, 0),
		Stages: []Stage{{Name: "canary", Soak: time.Minute, Clusters: 1}, {Name: "prod", Manual: true, Clusters: 1}, {Name: "rest"}},
	}
}

func TestARolloutStepByStep(t *testing.T) {
	in, approval := finishedAtA(), ""
	for i, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "a:Done a:Done a:Done"},
		{func() { in.Revision, in.Paused = "b", "suspended" }, "a:Waiting a:Waiting a:Waiting"},
		{func() { in.Paused = "" }, "b:Progressing a:Waiting a:Waiting"},
		{func() {}, "b:Soaking a:Waiting a:Waiting"},
		{func() { in.Stages[0].Obstacle, in.Now = "ill", in.Now.Add(time.Hour) }, "b:Progressing a:Waiting a:Waiting"},
		{func() { in.Stages[0].Obstacle = "" }, "b:Soaking a:Waiting a:Waiting"},
		{func() { in.Stages[0].Unknown, in.Now = true, in.Now.Add(time.Hour) }, "b:Soaking a:Waiting a:Waiting"},
		{func() { in.Stages[0].Unknown = false }, "b:Done a:AwaitingApproval a:Waiting"},
		{func() { in.Approved, in.Stages[0].Unknown = approval, true }, "b:Done a:AwaitingApproval a:Waiting"},
		{func() { in.Stages[0].Unknown = false }, "b:Done b:Progressing a:Waiting"},
		{func() { in.Revision = "c" }, "c:Progressing b:Waiting a:Waiting"},
		{func() { in.Revision = "a" }, "a:Done a:Done a:Done"},
		{func() { in.Revision, in.Stages[0].Clusters = "b", 0 }, "b:Done a:AwaitingApproval a:Waiting"},
		{func() { in.Revision, in.Harmless = "report", true }, "report:Done report:Done report:Done"},
		{func() { in.Revision, in.Harmless, in.Blocked = "a", false, "typo" }, "a:Done a:Done a:Done"},
		{func() { in.Revision, in.Stages[0].Clusters = "d", 1 }, "a:Waiting a:Waiting a:Waiting"},
		{func() { in.Blocked = "" }, "d:Progressing a:Waiting a:Waiting"},
		{func() { in.Stages[0].Clusters = 0 }, "d:Soaking a:Waiting a:Waiting"},
	} {
		step.change()
		out := Advance(in)
		var have []string
		for _, stage := range out.Status.Stages {
			have = append(have, stage.Revision+":"+string(stage.State))
		}
		if strings.Join(have, " ") != step.want {
			t.Fatalf("step %d: %v, want %s", i, have, step.want)
		}
		if in.Previous = out.Status; out.Approval != nil {
			approval = out.Approval.ID
		}
	}
}

func TestNoRevisionSkipsAGate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := finishedAtA()
		out := Advance(in)
		for range 40 {
			in.Previous, in.Now = out.Status, in.Now.Add(40*time.Second)
			in.Revision = rapid.SampledFrom([]string{in.Revision, in.Revision, in.Revision, in.Revision, "a", "b", "c"}).Draw(t, "revision")
			in.Stages[0].Obstacle = rapid.SampledFrom([]string{"", "", "", "ill"}).Draw(t, "obstacle")
			in.Stages[0].Unknown = in.Stages[0].Obstacle == "" && rapid.IntRange(0, 4).Draw(t, "unknown") == 4
			if out.Approval != nil && rapid.Bool().Draw(t, "approve") {
				in.Approved = out.Approval.ID
			}
			asked := out.Approval
			out = Advance(in)
			canary, prod := out.Status.Stages[0], out.Status.Stages[1]
			if prod.Revision == in.Previous.Stages[1].Revision || prod.Revision == in.Previous.FinishedRevision {
				continue
			}
			gates := []bool{
				canary.Revision == prod.Revision, in.Stages[0].Obstacle == "", !in.Stages[0].Unknown,
				canary.HealthySince != nil && in.Now.Sub(canary.HealthySince.Time) >= time.Minute,
				in.Revision == in.Previous.Revision && strings.HasPrefix(in.Approved, "prod-"), asked == nil || asked.ID == in.Approved,
			}
			if slices.Contains(gates, false) {
				t.Fatalf("%s entered prod past the gates %v", prod.Revision, gates)
			}
		}
	})
}
