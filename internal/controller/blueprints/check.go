package blueprints

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/shelf"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render/blueprint"
	"github.com/tenure/tenure/internal/render/placement"
)

// recheckEvery is for a verdict that rests on what else the hub has.
const recheckEvery = 5 * time.Second

// checker is what is remembered of one Blueprint.
type checker struct {
	charts shelf.Shelf
	// isStale means that its CRD or roles have changed.
	isStale atomic.Bool

	// digest is of the spec that the rest is about.
	digest   string
	last     verdict
	recheck  time.Time
	compiled *blueprint.Blueprint
	unsound  *model.Fault
	// saved is the last revision that was stored, and kept those that the hub was last left with.
	saved string
	// former is the revision before the newest.
	former string
	kept   sets.Set[string]
}

// check takes a Blueprint's spec as far as it can go now.
func (r *reconciler) check(ctx context.Context, c *checker, offer *Offer) verdict {
	edited := c.digest != offer.Digest
	if edited {
		c.digest, c.compiled, c.unsound = offer.Digest, nil, stored.Fault(offer)
		if c.unsound == nil {
			c.compiled, c.unsound = Content{Name: offer.Name, Spec: offer.Spec}.Compile()
		}
	}
	if c.unsound != nil {
		return verdict{fault: c.unsound}
	}
	stock := c.charts.Take(ctx, chartsOf(offer.Blueprint), r.host.Hub, edited, len(offer.Status.Charts) > 0)
	if fault := firstFault(stock); fault != nil || stock.WaitingFor != "" {
		c.isStale.Store(true)
		return verdict{fault: fault, waitingFor: stock.WaitingFor, retryAfter: stock.RetryAfter}
	}
	isDue := c.last.retryAfter > 0 && time.Now().After(c.recheck)
	// A restore of the hub takes the stored revision with the status.
	isLost := c.last.version != nil && c.last.version.Revision != offer.Status.Revision
	if c.isStale.Swap(false) || edited || stock.IsNew || isDue || isLost {
		c.last = r.accept(ctx, c, offer, stock)
		c.recheck = time.Now().Add(c.last.retryAfter)
	}
	return c.last
}

// accept makes the spec a revision, and its schema that of its kind. Nothing is written unless every check passes.
func (r *reconciler) accept(ctx context.Context, c *checker, offer *Offer, stock *shelf.Stock) verdict {
	ctx, cancel := context.WithTimeout(ctx, 3*hubTimeout)
	defer cancel()
	hub := r.host.Hub.Connection
	unchecked, fault := checkFields(ctx, hub, c.compiled)
	if fault != nil {
		return verdict{fault: fault, retryAfter: recheckEvery}
	}
	if offer.Spec.API != nil {
		// Two Blueprints must not both find a kind free.
		r.claiming.Lock()
		defer r.claiming.Unlock()
	}
	r.followRoles(c, offer.Blueprint)
	definition, fault := prepareDefinition(ctx, hub, offer.Blueprint, c.compiled)
	found := verdict{charts: stock.InUse, unchecked: unchecked}
	if fault == nil {
		found.version, fault = r.save(ctx, c, offer, stock.Charts)
	}
	if fault == nil && definition != nil {
		fault = definition.apply(ctx, hub)
	}
	if fault != nil {
		return verdict{fault: fault, retryAfter: recheckEvery}
	}
	if len(unchecked) > 0 {
		found.retryAfter = 6 * recheckEvery
	}
	return found
}

func (r *reconciler) save(ctx context.Context, c *checker, offer *Offer, charts []placement.Chart) (*Version, *model.Fault) {
	r.mu.Lock()
	version, fault := r.add(offer, charts)
	r.mu.Unlock()
	if fault != nil || c.saved == version.Revision && offer.Status.Revision == c.saved {
		return version, fault
	}
	encoded, err := json.Marshal(contentOf(offer.Blueprint, charts))
	if err == nil {
		err = r.store(offer.Name).Save(ctx, version.Revision, encoded)
	}
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonUnreachable, "The revision is not stored: %v.", err)
	}
	c.saved = version.Revision
	return version, nil
}

// checkFields holds the expressions to the hub's schemas. It returns the kinds that the hub does not serve, which members may.
func checkFields(ctx context.Context, hub *client.Connection, compiled *blueprint.Blueprint) (unchecked []string, _ *model.Fault) {
	kinds := map[schema.GroupVersionKind]*shape.Kind{}
	for _, name := range compiled.ReadKinds() {
		switch found, err := clusterschema.Describe(ctx, hub, name, nil); {
		case err == nil:
			kinds[name] = found.Kind
		// An aggregated server that is away must not stop a Blueprint.
		case errors.Is(err, clusterschema.ErrNotServed), errors.Is(err, clusterschema.ErrUnpublished), apierrors.IsServiceUnavailable(err):
			unchecked = append(unchecked, name.Kind)
		default:
			return nil, unreadable("the schema of "+name.Kind, err)
		}
	}
	if err := compiled.CheckAgainst(kinds); err != nil {
		return nil, invalid(err)
	}
	return unchecked, nil
}

func unreadable(what string, err error) *model.Fault {
	reason := v1alpha1.ReasonUnreachable
	if apierrors.IsForbidden(err) {
		reason = v1alpha1.ReasonForbidden
	}
	return model.Faultf(reason, "Cannot read %s: %v.", what, err)
}

func chartsOf(subject *v1alpha1.Blueprint) (charts []v1alpha1.Chart) {
	for _, entry := range subject.Spec.Charts {
		charts = append(charts, v1alpha1.Chart{Name: string(entry.ID), ChartContent: entry.ChartContent})
	}
	return charts
}

func firstFault(stock *shelf.Stock) *model.Fault {
	if len(stock.Problems) == 0 {
		return nil
	}
	return &model.Fault{Reason: stock.Problems[0].Reason, Message: stock.Problems[0].Message}
}
