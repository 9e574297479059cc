package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/shape"
)

// A Job runs once for each manifest. Its time to live can remove every trace of that, so its owner's status keeps a record.

const failedSuffix = "!"

// jobRun is one manifest of a Job in one namespace. It has no ID for other kinds.
type jobRun struct {
	id               string
	happened, failed bool
	// seen means that this comes from the live Job, and not from the record.
	seen bool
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
func (o *owner) runOf(s *slot) (run jobRun) {
	if namespace := o.cluster.namespaces[s.key.Namespace]; s.key.GroupKind == builtin.Job && s.want != nil && s.want.Manifest != nil && namespace != nil {
		run.id = marks.Hash(fmt.Append(nil, namespace.UID, "/", s.key.Name, "/", s.want.Manifest.Digest))[:12]
		run.failed, run.happened = o.ran[run.id]
	}
	return run
}

// observe counts a Job with a time to live at once, since it may finish and go while nobody looks.
func (r *jobRun) observe(live map[string]any) (finished bool) {
	finished, failed, expires := builtin.JobState(live)
	r.happened, r.failed, r.seen = finished || expires, failed, finished || expires
	return finished
}

func (o *owner) noteRun(run jobRun) {
	if failed, known := o.ran[run.id]; !known || failed != run.failed {
		o.ran[run.id] = run.failed
		o.announce()
	}
}

// ObjectDeleted has a Job that was deleted halfway made again.
func (l listener) ObjectDeleted(kind *shape.Kind, last *clusters.Encoded) {
	if kind.GroupKind() != builtin.Job {
		return
	}
	job, err := last.Decode(kind)
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.owners[marks.ProvenOwner(last)]
	if err != nil || o == nil {
		return
	}
	s := o.slots[desired.Key{GroupKind: builtin.Job, Namespace: last.Namespace, Name: last.Name}]
	if s == nil {
		return
	}
	switch run := o.runOf(s); {
	case run.id == "" || last.Annotations[marks.AppliedAnnotation] != s.want.Manifest.Digest:
	case run.observe(job.Content):
		o.noteRun(run)
	default:
		delete(o.ran, run.id)
		s.cancelled, s.checked = last.UID, ""
		o.enqueue(s)
	}
}

// storedRan drops the Jobs that are no longer wanted, once it is certain which those are.
func (o *owner) storedRan() (stored []string) {
	if len(o.ran) > 0 && o.planned() && len(o.doubts) == 0 && o.cluster.namespacesErr == nil {
		wanted := sets.New[string]()
		for _, s := range o.slots {
			if s.key.GroupKind == builtin.Job && s.want != nil {
				wanted.Insert(o.runOf(s).id)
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
