package blueprints

import (
	"cmp"
	"context"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/shelf"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// foresee gives a Blueprint the status that it would have once its spec has reached every Topology.
func (l *Library) foresee(ctx context.Context, subject *v1alpha1.Blueprint) *Offer {
	offer, found := newOffer(subject), verdict{fault: stored.Fault(subject)}
	charts := &shelf.Shelf{Process: ctx, IsPreview: true, Owner: marks.Owner{Kind: "Blueprint", Name: subject.Name}, Changed: func() {}}
	stock := charts.Take(ctx, chartsOf(subject), l.host.Hub, true, false)
	if found.fault = cmp.Or(found.fault, firstFault(stock)); found.fault == nil {
		found.version, found.fault = l.add(offer, stock.Charts)
	}
	subject.Status, offer.foreseen = v1alpha1.BlueprintStatus{}, found.version
	found.describe(subject)
	return offer
}

// Rehearse returns what the controller would find wrong with a Blueprint, or why that cannot be told. It only reads.
func Rehearse(ctx context.Context, hub *client.Connection, subject *v1alpha1.Blueprint, isHub bool) *model.Fault {
	compiled, fault := Content{Name: subject.Name, Spec: subject.Spec}.Compile()
	if fault == nil {
		_, fault = checkFields(ctx, hub, compiled)
	}
	if fault == nil && isHub {
		_, fault = prepareDefinition(ctx, hub, subject, compiled)
	}
	return fault
}
