package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
)

// MaxRules is how many rule sets one owner may need on a cluster. Each adds policies that every write passes by.
const MaxRules = 50

// draft is one run of a renderer. It is the model.Cluster that the renderer sees.
type draft struct {
	schedule *Schedule
	ownerID  string
	assigned *Assigned
	replans  int
	whole    bool
	views    map[schema.GroupVersionKind]cache.View
	// namespaces are the parts to render.
	namespaces map[string]*cache.Entry

	budget
	allowances
	parts     map[string][]planned
	partBytes map[string]int
	// matching is of the part that is being rendered.
	matching    model.Matches
	partMatches map[string]model.Matches
	consulted   sets.Set[string]
	tenant      string
	rules       sets.Set[string]
	equalRules  map[string]*guard.Rule
	definitions map[schema.GroupVersionKind]model.Key
	haltedBy    string
	owned       map[schema.GroupVersionKind][]model.Target
	sightings   map[model.Key]sighting
	outputs     model.Outputs
}

type planned struct {
	*model.Object
	rule *guard.Rule
}

func (d *draft) Target() model.Target { return d.assigned.Cluster }

func (d *draft) Matched(index int) { d.matching.Set(index) }

func (d *draft) Self() model.Account { return d.schedule.Self }

func (d *draft) Kind(name schema.GroupVersionKind) (*shape.Kind, *model.Fault) {
	view := d.views[name]
	if view.Kind != nil {
		return view.Kind, nil
	}
	return nil, kindFault(name, view.Err)
}

// kindFault explains why a kind cannot be used.
func kindFault(name schema.GroupVersionKind, err error) *model.Fault {
	if errors.Is(err, clusterschema.ErrNotServed) {
		return model.Faultf(v1alpha1.ReasonUnsupported, "%s", builtin.NotServed(name))
	}
	return model.Faultf(client.ReasonFor(err), "Cannot list %s: %v. Nothing of this kind is changed or removed until that works.", name.GroupKind(), err)
}

func (d *draft) Namespace(name string) model.Target {
	d.consulted.Insert(name)
	d.schedule.mu.Lock()
	defer d.schedule.mu.Unlock()
	return asTarget(name, d.schedule.namespaces[name])
}

func (d *draft) TenantNamespaces(tenant string) []model.Target {
	d.tenant = tenant
	d.schedule.mu.Lock()
	defer d.schedule.mu.Unlock()
	return d.schedule.tenantNamespaces(tenant) // While the list fails, nothing is removed.
}

func (d *draft) TerminatingNamespaces(tenant string) []string {
	d.schedule.mu.Lock()
	defer d.schedule.mu.Unlock()
	return slices.Clone(d.schedule.terminating[tenant])
}

func (d *draft) Tenant(name string) (model.Target, bool) {
	if tenant, exists := d.assigned.Tenants.ByName[name]; exists {
		return tenant, true
	}
	return model.Target{Name: name}, false
}

func (d *draft) Has(key model.Key) bool {
	for name, view := range d.views {
		if name.GroupKind() == key.GroupKind && view.Objects != nil {
			entry := view.Objects.Get(key.NamespacedName())
			return entry != nil && entry.Owner == d.ownerID
		}
	}
	return false
}

func (d *draft) Owned(kind schema.GroupVersionKind) []model.Target {
	store := d.views[kind].Objects
	if known, asked := d.owned[kind]; asked || store == nil {
		return known
	}
	var objects []*client.Encoded
	for _, key := range store.OwnedBy(d.ownerID) {
		if entry := store.Get(key); entry != nil {
			if whole, err := entry.Whole(); whole != nil && err == nil {
				objects = append(objects, whole)
			}
		}
	}
	owned := make([]model.Target, len(objects))
	for i, object := range objects {
		owned[i] = model.Target{Name: object.Name, Annotations: object.Annotations}
	}
	if d.owned == nil {
		d.owned = map[schema.GroupVersionKind][]model.Target{}
	}
	d.owned[kind] = owned
	return owned
}

// ruleInput is what a rule depends on, by identity.
type ruleInput struct {
	kind     *shape.Kind
	policy   *model.Policy
	manifest *model.Manifest
}

// render yields every part, or one fault that stands for all of the owner's objects.
func (d *draft) render(ctx context.Context) {
	defer d.start(ctx, d.assigned.Tenant != "")()
	fault := contain.Do(d.renderParts)
	if err := d.Spend(0); fault == nil && err != nil {
		fault = model.Faultf(v1alpha1.ReasonInvalid, "Nothing is made, changed or removed: %v.", err)
	}
	if d.gaveUp = fault != nil; d.gaveUp {
		fault.NameUnknown, d.haltedBy = true, ""
		fault.Message = strings.TrimSpace(fault.Message + " " + d.assigned.Program.IfTooMuch)
		clear(d.partBytes)
		for part := range d.namespaces {
			d.parts[part] = nil
		}
		d.parts[oncePart] = []planned{{Object: &model.Object{Policy: new(model.DefaultPolicy()), Fault: fault}}}
	}
}

func (d *draft) renderParts() {
	var rendering model.Rendering
	if d.assigned.renderer() != nil {
		rendering = d.assigned.renderer().For(d)
	}
	known := map[ruleInput]*guard.Rule{}
	d.equalRules = map[string]*guard.Rule{}
	// The once part has no name, so it comes first.
	for _, part := range slices.Sorted(maps.Keys(d.namespaces)) {
		namespace := d.namespaces[part]
		var objects []model.Object
		before := d.spent
		switch {
		case rendering == nil:
		case part == oncePart:
			objects = rendering.Once()
			d.survey(objects)
			if announcing, has := rendering.(model.Announcing); has {
				d.outputs = announcing.Outputs()
			}
		case isOpen(namespace):
			objects = rendering.In(asTarget(part, namespace))
		}
		if d.Spend(len(objects)*bytesPerObject) != nil {
			return
		}
		d.partBytes[part] = d.spent - before
		if d.matching != (model.Matches{}) {
			d.partMatches[part], d.matching = d.matching, model.Matches{}
		}
		d.allow(objects, part == oncePart)
		d.parts[part] = make([]planned, len(objects))
		for i := range objects {
			d.parts[part][i] = d.withRule(&objects[i], known)
			// An object may be waiting for its namespace, whether or not the renderer asked about that.
			if part == oncePart && objects[i].Namespace != "" {
				d.consulted.Insert(objects[i].Namespace)
			}
		}
	}
}

func (d *draft) withRule(object *model.Object, known map[ruleInput]*guard.Rule) planned {
	if object.Manifest == nil {
		return planned{Object: object}
	}
	input := ruleInput{kind: d.views[object.GroupVersionKind()].Kind, policy: object.Policy}
	if object.Policy.Protect == v1alpha1.ProtectFields {
		input.manifest = object.Manifest
	}
	rule, found := known[input]
	if !found {
		rule = guard.For(d.schedule.HubID, d.assigned.GuardedApart(), input.kind, object.Policy, object.Manifest)
		if rule != nil && rule.Declared == "" {
			d.equalRules[rule.ID] = cmp.Or(d.equalRules[rule.ID], rule)
			rule = d.equalRules[rule.ID]
		}
		known[input] = rule
	}
	switch {
	case rule == nil, d.rules.Has(rule.ID):
	case len(d.rules) < MaxRules:
		d.rules.Insert(rule.ID)
	default:
		object.Manifest, rule = nil, nil
		object.Fault = model.Faultf(v1alpha1.ReasonInvalid, "Guarding it would take more than %d different admission policies for one owner. "+
			"Use the same exempt, ignore and authoritative lists throughout.", MaxRules)
	}
	return planned{object, rule}
}

var (
	definedGroup    = fieldpath.Fields("spec", "group")
	definedKind     = fieldpath.Fields("spec", "names", "kind")
	definedVersions = fieldpath.MustParse("spec.versions[served=true].name")[0]
)

// survey notes which kinds the owner defines itself, and whether a missing one halts it.
func (d *draft) survey(objects []model.Object) {
	d.definitions = map[schema.GroupVersionKind]model.Key{}
	for _, object := range objects {
		if object.GroupKind != builtin.CRD || object.Manifest == nil {
			continue
		}
		content := object.Manifest.Content
		kind := schema.GroupKind{Group: fmt.Sprint(definedGroup.First(content)), Kind: fmt.Sprint(definedKind.First(content))}
		for _, version := range definedVersions.Read(content) {
			d.definitions[kind.WithVersion(fmt.Sprint(version))] = object.Key
		}
	}
	for _, object := range objects {
		_, defined := d.definitions[object.GroupVersionKind()]
		if object.Fault != nil && object.Fault.Reason == v1alpha1.ReasonUnsupported && !defined &&
			object.Policy.OnUnsupported == v1alpha1.OnUnsupportedFail {
			d.haltedBy = object.Fault.Message
		}
	}
}
