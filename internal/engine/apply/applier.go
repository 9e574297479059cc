package apply

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/marks"
)

// Applier carries out what Decide says. A Writer sends the writes, and a Recorder notes them.
type Applier interface {
	// ActAs returns the connection for an account's requests.
	ActAs(context.Context, *client.Connection, model.Actor) (*client.Connection, error)

	begin(*job)
	confirm(context.Context, *job, *assessment) error
	// prepare returns nil once all is in force that must be before the object is written.
	prepare(context.Context, *job, *assessment) error
	// apply reports whether the job's live object is now the server's reply, and worth another look.
	apply(context.Context, *job, *assessment, model.Verb) (replied bool, err error)
	requireInForce(context.Context, *job, *model.Probe) error
	// sweep reports whether the owner has nothing of a kind left.
	sweep(context.Context, *job) (bool, error)
	// describe puts differences in words.
	describe(schema.GroupKind, compare.Differences, model.Hidden) []v1alpha1.Diff
}

// Site is the cluster that jobs run on.
type Site struct {
	Name, HubID string
	// NameUnknown means that the cluster may go by another name at its hub.
	NameUnknown bool
	// HashKey keys the hash that is stored on Secrets.
	HashKey  []byte
	Cache    *cache.Cache
	Schedule *schedule.Schedule
	// CopierOf may be nil. It names an owner that copies from an object, which the writer must then not take over.
	CopierOf func(writer marks.Owner, key model.Key, labels map[string]string) string
	// Decided hears of each decision, and Wrote of each that was carried out.
	Decided, Wrote func(marks.Owner, model.Key, decide.Decision)
}

const jobTimeout = 30 * time.Second

// Run brings one object in line.
func (s *Site) Run(ctx context.Context, applier Applier, work *schedule.Work) (result schedule.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	j := &job{Work: work, site: s, applier: applier}
	if fault := contain.Do(func() { result = j.run(ctx) }); fault != nil {
		return j.failed(fault)
	}
	return result
}
