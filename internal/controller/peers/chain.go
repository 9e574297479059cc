package peers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
)

// Chain is an owner's place among renames, which count directly or through others.
type Chain[T Peer] struct {
	// Replaces are those whose objects it takes, and Successors those that take its own. Both are in order of name.
	Replaces   []marks.Owner
	Successors []T
	// ReplacedBy is for its status.
	ReplacedBy []string
	Problems   []v1alpha1.Problem
}

// Chain finds an owner's place. Two that replace each other would pass their objects back and forth for ever,
// so such entries are problems instead.
func (p *Peers[T]) Chain(ctx context.Context, of T) (chain Chain[T], err error) {
	earlier, err := p.earlier(ctx, of)
	if err != nil {
		return chain, err
	}
	later, gone, err := p.later(ctx, of)
	if err != nil {
		return chain, err
	}
	for _, name := range sets.List(earlier) {
		_, isLater := later[name]
		if listed := slices.Contains(of.Placed().Replaces, name); listed && isLater {
			if isLater, err = p.replaces(ctx, name, of, sets.New[string]()); err != nil {
				return chain, err
			} else if isLater {
				chain.Problems = append(chain.Problems, v1alpha1.Problem{Kind: p.kind.Name, Name: name, Reason: v1alpha1.ReasonInvalid,
					Message: fmt.Sprintf("It is listed under spec.replaces, but itself replaces %s. Take one of the entries out.", of.GetName())})
			}
		}
		if !isLater {
			chain.Replaces = append(chain.Replaces, p.Name(of.GetNamespace(), name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(later)) {
		if peer := later[name]; peer.GetDeletionTimestamp() == nil && (!earlier.Has(name) || slices.Contains(peer.Placed().Replaces, of.GetName())) {
			chain.Successors = append(chain.Successors, peer)
		}
	}
	chain.ReplacedBy = slices.Sorted(slices.Values(slices.AppendSeq(gone[:min(len(gone), maxRemembered)], maps.Keys(later))))
	return chain, nil
}

// earlier names all that an owner replaces. Past one that is gone, those that remember it lead on.
func (p *Peers[T]) earlier(ctx context.Context, of T) (sets.Set[string], error) {
	found := sets.New(of.GetName())
	for next := slices.Clone(of.Placed().Replaces); len(next) > 0; next = next[1:] {
		if found.Has(next[0]) {
			continue
		}
		found.Insert(next[0])
		peer, err := p.get(ctx, of, next[0])
		if err == nil {
			next = append(next, peer.Placed().Replaces...)
		} else if apierrors.IsNotFound(err) {
			err = p.each(ctx, of, byReplacer, next[0], func(peer T) { next = append(next, peer.GetName()) })
		}
		if err != nil {
			return nil, err
		}
	}
	if !slices.Contains(of.Placed().Replaces, of.GetName()) {
		found.Delete(of.GetName())
	}
	return found, nil
}

// later returns all that replace an owner, and the names of those that did until they were deleted.
func (p *Peers[T]) later(ctx context.Context, of T) (found map[string]T, gone []string, err error) {
	for _, name := range of.OwnerStatus().ReplacedBy {
		if _, err := p.get(ctx, of, name); apierrors.IsNotFound(err) {
			gone = append(gone, name)
		}
	}
	found = map[string]T{}
	for next := append([]string{of.GetName()}, gone...); len(next) > 0 && err == nil; next = next[1:] {
		err = p.each(ctx, of, byReplaced, next[0], func(peer T) {
			if _, known := found[peer.GetName()]; !known && (peer.GetName() != of.GetName() || next[0] == of.GetName()) {
				found[peer.GetName()], next = peer, append(next, peer.GetName())
			}
		})
	}
	return found, gone, err
}

func (p *Peers[T]) get(ctx context.Context, beside T, name string) (T, error) {
	peer := p.kind.New()
	return peer, p.reader.Get(ctx, ctrlclient.ObjectKey{Namespace: beside.GetNamespace(), Name: name}, peer, ctrlclient.UnsafeDisableDeepCopy)
}

func (p *Peers[T]) each(ctx context.Context, beside T, index, name string, visit func(T)) error {
	list := p.newList()
	if err := p.reader.List(ctx, list, ctrlclient.InNamespace(beside.GetNamespace()), ctrlclient.MatchingFields{index: name},
		ctrlclient.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		visit(item.(T))
		return nil
	})
}

// replaces reports whether the named owner replaces another, directly or through others that are not being deleted.
func (p *Peers[T]) replaces(ctx context.Context, name string, other T, visited sets.Set[string]) (bool, error) {
	if name == other.GetName() || visited.Has(name) {
		return name == other.GetName(), nil
	}
	visited.Insert(name)
	peer, err := p.get(ctx, other, name)
	if err != nil || peer.GetDeletionTimestamp() != nil {
		return false, ctrlclient.IgnoreNotFound(err)
	}
	for _, next := range peer.Placed().Replaces {
		if found, err := p.replaces(ctx, next, other, visited); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
