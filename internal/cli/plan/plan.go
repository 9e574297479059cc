package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cli/own"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/operator/install"
	"github.com/tenure/tenure/internal/source/manifests"
)

// Options are the flags of tenure plan.
type Options struct {
	// Namespace is for documents that name none.
	Namespace string
	Here      bool
	HubID     string
	// Cluster, if set, is the only one that is planned.
	Cluster        string
	WithoutSecrets bool
	Members        reach.Members
	// renders keeps the manifests of that cluster.
	renders bool
}

// Files are the documents that a change applies, and those that it deletes.
type Files struct{ Applied, Removed []manifests.Document }

// request is what all the runs of one plan share.
type request struct {
	Options
	hub *client.Connection
	// isHub says whether Tenure's kinds are installed.
	isHub, hubIDGiven bool
	// live is what the caller may read of Tenure's resources, and unreadable the kinds that they may not list.
	live       *snapshot
	unreadable sets.Set[string]
	// within is set if the caller sees only these namespaces, and offered then names the Blueprints that they may get.
	within, offered []string
	hashKey         []byte
	// lacksSecrets means that what Tenure keeps in Secrets cannot be read.
	lacksSecrets bool
	// rehearsed are the places of the documents that the server has been asked about.
	rehearsed sets.Set[string]
}

// maxRuns bounds how far consequences are followed: a CRD or a namespace that one owner places can have others place more.
const maxRuns = 4

// Make works out a plan.
func Make(ctx context.Context, hub *client.Connection, isHub bool, files Files, options Options) (*Result, error) {
	r, err := follow(ctx, hub, isHub, files, options)
	if err == nil {
		err = r.leaveOutWhatIsSoAnyway(ctx)
	}
	if err == nil {
		err = r.doubtRefs(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.sum(), nil
}

// follow runs the plan again for as long as what it would do reaches further owners or kinds.
func follow(ctx context.Context, hub *client.Connection, isHub bool, files Files, options Options) (*run, error) {
	asked := &request{Options: options, isHub: isHub, hubIDGiven: options.HubID != "", unreadable: sets.New[string](), rehearsed: sets.New[string]()}
	if err := asked.open(ctx, hub, files); err != nil {
		return nil, err
	}
	var last *run
	for runs, known := 0, newShifts(); ; runs++ {
		next := asked.newRun()
		if err := next.load(ctx, files, known); err != nil {
			return nil, err
		}
		if last != nil && next.scope() == last.scope() {
			return last, nil
		} else if runs == maxRuns {
			last.cannotTell("what follows after %d rounds of owners that set each other off", maxRuns)
			return last, nil
		}
		if err := next.execute(ctx); err != nil {
			return nil, err
		}
		last, known = next, next.shifts
	}
}

func (q *request) open(ctx context.Context, asking *client.Connection, files Files) (err error) {
	if q.hub, err = reach.ReadOnly(asking); err != nil {
		return err
	}
	if homes := q.homesOf(files); homes != nil && q.isHub {
		if q.hub, q.within, err = reach.AsTenant(ctx, asking, q.hub, homes...); err != nil {
			return err
		}
	}
	if q.within != nil {
		if q.offered, err = own.Named(ctx, asking, v1alpha1.Group, "blueprints", "get"); err != nil {
			return err
		}
	}
	if q.HubID == "" {
		if q.HubID, err = membership.HubID(ctx, q.hub, q.within...); err != nil {
			return fmt.Errorf("cannot tell the hub's ID, so give --hub-id: %w", err)
		}
	}
	if q.WithoutSecrets {
		if q.hub, err = reach.WithoutSecrets(q.hub); err != nil {
			return err
		}
	}
	if q.hashKey, err = install.ReadHashKey(ctx, q.hub); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return err
	}
	q.lacksSecrets = q.WithoutSecrets || q.isHub && apierrors.IsForbidden(err)
	return q.readHub(ctx)
}

// homesOf returns the namespaces of the files' owners, or nil if one of them has none.
func (q *request) homesOf(files Files) (homes []string) {
	for _, document := range slices.Concat(files.Applied, files.Removed) {
		name := document.GroupVersionKind()
		switch kind, isTenures := catalog.Find(name.Kind); {
		case name.Group == v1alpha1.Group && isTenures && !kind.Namespaced:
			return nil
		case !builtin.IsOwnGroup(name.Group):
			homes = append(homes, cmp.Or(document.GetNamespace(), q.Namespace))
		}
	}
	return homes
}
