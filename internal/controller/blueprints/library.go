package blueprints

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/revision"
)

const hubTimeout = 10 * time.Second

// Content is one version of a Blueprint. Its JSON is stored as a revision, so later releases must read it.
type Content struct {
	Name   string                 `json:"name"`
	Spec   v1alpha1.BlueprintSpec `json:"spec"`
	Charts []placement.Chart      `json:"charts,omitempty"`
}

// contentOf leaves out what takes effect everywhere at once.
func contentOf(subject *v1alpha1.Blueprint, charts []placement.Chart) Content {
	spec := subject.Spec
	spec.NamespaceSelector, spec.ClusterSelector, spec.Rollout, spec.Immutable, spec.Policy.MaxRemovals = v1alpha1.LabelSelector{}, nil, nil, false, nil
	return Content{subject.Name, spec, charts}
}

// Compile puts what is wrong in words.
func (c Content) Compile() (compiled *blueprint.Blueprint, _ *model.Fault) {
	var err error
	if fault := contain.Do(func() {
		compiled, err = blueprint.Compile(&v1alpha1.Blueprint{ObjectMeta: metav1.ObjectMeta{Name: c.Name}, Spec: c.Spec}, c.Charts)
	}); fault != nil {
		return nil, fault
	} else if err != nil {
		return nil, invalid(err)
	}
	return compiled, nil
}

func invalid(err error) *model.Fault {
	return model.Faultf(v1alpha1.ReasonInvalid, "%s", words.Cut(words.Sentence(strings.ReplaceAll(err.Error(), "\n", "; ")), v1alpha1.MaxMessageLength))
}

// Version is a revision with the selectors that its Blueprint has now. It never changes.
type Version struct {
	Revision string
	// Digest is of all of it.
	Digest   string
	Content  Content
	Compiled *blueprint.Blueprint
}

// Offer is a Blueprint as it is now. It is never changed.
type Offer struct {
	*v1alpha1.Blueprint
	*Terms
}

// Terms are what holds for every revision, however broken the spec is.
type Terms struct {
	// Removal is nil if the Blueprint cannot be read.
	Removal *blueprint.Removal
	// Digest is of its name and spec, and selectors of those alone.
	Digest, selectors string
	// foreseen keeps a preview's version, which is stored nowhere.
	foreseen *Version
}

// Library compiles each version once, and has it for as long as anything uses it.
type Library struct {
	host *owner.Host

	mu       sync.Mutex
	offers   map[string]*Offer
	versions map[string]weak.Pointer[Version]
}

// NewLibrary returns an empty one.
func NewLibrary(host *owner.Host) *Library {
	return &Library{host: host, offers: map[string]*Offer{}, versions: map[string]weak.Pointer[Version]{}}
}

// Offer returns nil for a Blueprint that does not exist.
func (l *Library) Offer(ctx context.Context, name string) (*Offer, error) {
	subject := &v1alpha1.Blueprint{}
	err := l.host.Reader.Get(ctx, ctrlclient.ObjectKey{Name: name}, subject, ctrlclient.UnsafeDisableDeepCopy)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch known := l.offers[name]; {
	case err != nil:
		delete(l.offers, name)
		return nil, ctrlclient.IgnoreNotFound(err)
	case known != nil && known.ResourceVersion == subject.ResourceVersion:
	case l.host.Manager == nil:
		l.offers[name] = l.foresee(ctx, subject)
	// After a restore of the hub, a generation can stand for another spec than it did.
	case known != nil && reflect.DeepEqual(known.Spec, subject.Spec) && stored.Unreadable(known) == stored.Unreadable(subject):
		l.offers[name] = &Offer{subject, known.Terms}
	default:
		l.offers[name] = newOffer(subject)
	}
	return l.offers[name], nil
}

func newOffer(subject *v1alpha1.Blueprint) *Offer {
	terms := &Terms{
		Digest:    model.Digest(nil, subject.Name, subject.Spec, stored.Unreadable(subject)),
		selectors: model.Digest(nil, subject.Spec.NamespaceSelector, subject.Spec.ClusterSelector),
	}
	if stored.Fault(subject) == nil {
		terms.Removal = blueprint.NewRemoval(subject)
	}
	return &Offer{subject, terms}
}

// store has no owner reference: after a restore, the garbage collector would take it for a stale one.
func (l *Library) store(name string) revision.Store {
	return revision.Store{Hub: l.host.Hub.Connection, Owner: metav1.OwnerReference{UID: types.UID("Blueprint/" + name)}}
}

// Version returns one of a Blueprint's revisions.
func (l *Library) Version(ctx context.Context, offer *Offer, id string) (*Version, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.versions[id+offer.selectors].Value(); known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	encoded, err := l.store(offer.Name).Load(ctx, id)
	if err != nil {
		return nil, err
	}
	var content Content
	if json.Unmarshal(encoded, &content) != nil {
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "it is damaged")
	}
	version, fault := l.compile(offer, id, content)
	if fault != nil {
		return nil, fault
	}
	return version, nil
}

// add makes a version of the spec. The caller has the lock.
func (l *Library) add(offer *Offer, charts []placement.Chart) (*Version, *model.Fault) {
	content := contentOf(offer.Blueprint, charts)
	// Charts' values may come from Secrets.
	return l.compile(offer, model.Digest(l.host.Hub.HashKey, content)[:12], content)
}

func (l *Library) compile(offer *Offer, id string, content Content) (_ *Version, fault *model.Fault) {
	version := &Version{Revision: id, Digest: id + offer.selectors, Content: content}
	version.Content.Spec.NamespaceSelector, version.Content.Spec.ClusterSelector = offer.Spec.NamespaceSelector, offer.Spec.ClusterSelector
	if version.Compiled, fault = version.Content.Compile(); fault != nil {
		return nil, fault
	}
	maps.DeleteFunc(l.versions, func(_ string, known weak.Pointer[Version]) bool { return known.Value() == nil })
	l.versions[version.Digest] = weak.Make(version)
	return version, nil
}
