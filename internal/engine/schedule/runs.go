package schedule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

// A Job runs once for each manifest. Its time to live can remove every trace of that, so its owner's status keeps a record.

const failedSuffix = "!"

// JobRun is one manifest of a Job in one namespace. It has no ID for other kinds.
type JobRun struct {
	ID               string
	Happened, Failed bool
	// Seen means that this comes from the live Job, and not from the record.
	Seen bool
}

func readRan(stored []string) map[string]bool {
	ran := map[string]bool{}
	for _, entry := range stored {
		id, failed := strings.CutSuffix(entry, failedSuffix)
		ran[id] = failed
	}
	return ran
}

// runOf returns what is on record for a slot. The ID is a stored format.
func (o *owner) runOf(s *slot) (run JobRun) {
	namespace := o.schedule.namespaces[s.key.Namespace]
	if s.key.GroupKind == builtin.Job && s.want != nil && s.want.Manifest != nil && namespace != nil {
		content := s.want.Manifest.Digest
		if s.want.IsRotated {
			content = ""
		}
		run.ID = marks.Hash(fmt.Append(nil, namespace.UID, "/", s.key.Name, "/", content))[:12]
		run.Failed, run.Happened = o.ran[run.ID]
	}
	return run
}

// Observe counts a Job with a time to live at once, since it may finish and go while nobody looks.
func (r *JobRun) Observe(live map[string]any) (finished bool) {
	finished, failed, expires := builtin.JobState(live)
	r.Happened, r.Failed, r.Seen = finished || expires, failed, finished || expires
	return finished
}

func (o *owner) noteRun(run JobRun) {
	if failed, known := o.ran[run.ID]; !known || failed != run.Failed {
		o.ran[run.ID] = run.Failed
		o.announce()
	}
}

// ObjectDeleted has a Job that was deleted halfway made again.
func (c *Schedule) ObjectDeleted(kind *shape.Kind, last *client.Encoded) {
	if kind.GroupKind() != builtin.Job {
		return
	}
	job, err := last.Decode(kind)
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owners[marks.ProvenOwner(last)]
	if err != nil || o == nil {
		return
	}
	s := o.slots[model.Key{GroupKind: builtin.Job, Namespace: last.Namespace, Name: last.Name}]
	if s == nil {
		return
	}
	switch run := o.runOf(s); {
	case run.ID == "" || last.Annotations[marks.AppliedAnnotation] != s.want.Manifest.Digest:
	case run.Observe(job.Content):
		o.noteRun(run)
	default:
		delete(o.ran, run.ID)
		s.cancelled, s.Checked = last.UID, ""
		o.enqueue(s)
	}
}

// storedRan drops the Jobs that are no longer wanted, once it is certain which those are.
func (o *owner) storedRan() (stored []string) {
	if len(o.ran) > 0 && o.planned() && len(o.doubts) == 0 && !o.releases().Incomplete && o.schedule.namespacesErr == nil {
		wanted := sets.New[string]()
		for _, s := range o.slots {
			if s.key.GroupKind == builtin.Job && s.want != nil {
				wanted.Insert(o.runOf(s).ID)
			}
		}
		maps.DeleteFunc(o.ran, func(id string, _ bool) bool { return !wanted.Has(id) && !wanted.Has("") })
	}
	for id, failed := range o.ran {
		if failed {
			id += failedSuffix
		}
		stored = append(stored, id)
	}
	slices.Sort(stored)
	return stored
}
